import { ACMClient, DescribeCertificateCommand, KeyAlgorithm, paginateListCertificates } from "@aws-sdk/client-acm";
import { fail } from "@fairlead/model";

const TIMEOUT_MS = 30_000;

export interface Certificate {
  providerId: string;
  domain: string;
  /** The domain and its alternative names. */
  names: string[];
  expiresAt: Date;
}

/** The provider's data source is not used: it matches no wildcard or alternative name, and gives no expiry. */
export async function issuedCertificates(region: string | undefined): Promise<Certificate[]> {
  const client = new ACMClient({ region });
  const options = { abortSignal: AbortSignal.timeout(TIMEOUT_MS) };
  // ACM lists only RSA 2048 keys unless it is asked for others.
  const wanted = { CertificateStatuses: ["ISSUED" as const], Includes: { keyTypes: Object.values(KeyAlgorithm) } };
  const found: Certificate[] = [];
  try {
    for await (const page of paginateListCertificates({ client }, wanted, options)) {
      for (const summary of page.CertificateSummaryList ?? []) {
        const { CertificateArn, DomainName: domain = "", NotAfter: expiresAt } = summary;
        const listed = summary.HasAdditionalSubjectAlternativeNames
          ? undefined
          : summary.SubjectAlternativeNameSummaries;
        const others =
          listed ??
          (await client.send(new DescribeCertificateCommand({ CertificateArn }), options)).Certificate
            ?.SubjectAlternativeNames;
        if (!CertificateArn || !expiresAt) continue;
        found.push({ providerId: CertificateArn, domain, names: [domain, ...(others ?? [])], expiresAt });
      }
    }
    return found;
  } catch (error) {
    const remedy = "Set a region, and give this run acm:ListCertificates and acm:DescribeCertificate.";
    return fail("certificate-lookup", `ACM's certificates cannot be listed: ${(error as Error).message}. ${remedy}`);
  } finally {
    client.destroy();
  }
}
