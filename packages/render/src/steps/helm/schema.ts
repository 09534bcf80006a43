import { deferred, once } from "@fairlead/model";
import * as z from "zod";
import { mappingSchema, namespaceSchema, pathSchema } from "../../field-schemas.ts";

const text = z.string().min(1);

export function flag(description: string): z.ZodOptional<z.ZodBoolean> {
  return z.boolean().optional().describe(`${description} Default: false.`);
}

/** What both kinds of Helm step take. */
export const chartFields = once(() => {
  const repo = text
    .regex(
      /^(?:(?:https?|oci):\/\/|@?[\w.-]+$)/,
      "must start with https://, http:// or oci://, or be a repository's name",
    )
    .optional()
    .describe("The address of a chart repository, or the name that `helm repo add` gave it.");
  const version = text.optional().describe("A remote chart's version or range. Default: the newest.");
  const devel = flag("With no `version`, count pre-releases too.");
  const verify = flag("Refuse a chart whose provenance file does not verify.");
  const keyring = pathSchema.optional().describe("The public keys for `verify`. Default: GnuPG's pubring.gpg.");
  const caFile = pathSchema.optional().describe("The CA bundle that the repository's certificate is checked against.");
  const certFile = pathSchema.optional().describe("A client certificate.");
  const keyFile = pathSchema.optional().describe("The client certificate's key.");
  const username = text.optional().describe("For basic authentication.");
  const password = text.optional().describe("For basic authentication. `credentials` keeps it out of git.");

  return {
    chart: pathSchema.describe(
      "A folder or .tgz in the checkout, a chart's name in `repo`, or an oci:// or https:// URL.",
    ),
    repo,
    version,
    devel,
    verify,
    keyring,
    name: text.optional().describe("The release name. Default: the step's name."),
    namespace: namespaceSchema.optional().describe("The release's namespace. Default: the target's."),
    values: mappingSchema.optional().describe("Merged over `valuesFiles`."),
    valuesFiles: z.array(pathSchema).optional().describe("Values files. Later ones win."),
    allowNullValues: z
      .boolean()
      .optional()
      .describe("Let a null in `values` remove the chart's default. Default: true."),
    skipCrds: flag("Leave out the chart's crds/ folder."),
    dependencyUpdate: flag("Resolve a chart folder's dependencies afresh, whatever Chart.lock and charts/ hold."),
    lint: flag("Fail the plan if `helm lint` finds an error."),
    postrender: z
      .union([text, z.array(text).min(1)])
      .optional()
      .describe("A program, or a program and its arguments, that filters the rendered manifests other than hooks."),
    plainHttp: flag("Reach OCI registries without TLS."),
    credentials: z
      .strictObject({
        usernameEnv: text.describe("The environment variable that holds the user name."),
        passwordEnv: text.describe("The environment variable that holds the password or token."),
      })
      .optional()
      .describe("For a private repository or registry. Default: Helm's own logins."),
    repositoryOpts: z
      .strictObject({ repo, caFile, certFile, keyFile, username, password })
      .optional()
      .describe("How the repository is reached."),
    fetch_opts: z
      .strictObject({
        ...{ repo, version, devel, verify, keyring, username, password },
        ...{ ca_file: caFile, cert_file: certFile, key_file: keyFile },
        destination: pathSchema.optional().describe("A folder that gets a copy of the downloaded archive."),
        prov: flag("Download the provenance file too, into `destination`."),
        untar_dir: pathSchema.optional().describe("A folder that gets the downloaded chart, unpacked."),
        home: pathSchema.optional().describe("Only Helm 2 had this, so it is an error."),
      })
      .optional()
      .describe("How a remote chart is downloaded."),
    helmReleaseSettings: z
      .strictObject({
        driver: z
          .enum(["secret", "configmap", "memory", "sql"])
          .optional()
          .describe(
            "Where Helm stores a `helmRelease`. Its command line cannot install with `memory`. Default: secret.",
          ),
        pluginsPath: pathSchema.optional().describe("A folder of Helm plugins, for downloads."),
        registryConfigPath: pathSchema.optional().describe("A file of registry logins."),
        repositoryConfigPath: pathSchema.optional().describe("A file of repository names and addresses."),
        repositoryCache: pathSchema.optional().describe("A folder that keeps charts of an exact version between runs."),
      })
      .optional()
      .describe("In place of Helm's own settings."),
  };
});

export const helmSchema = deferred(() =>
  z.strictObject({
    ...chartFields(),
    chart: chartFields().chart.optional(),
    path: pathSchema.optional().describe("A chart in the checkout, in place of `chart`."),
    release_name: text.optional().describe("The same as `name`."),
    skip_crd_rendering: flag("The same as `skipCrds`."),
    include_test_hook_resources: flag("Apply the chart's tests as ordinary resources."),
    kube_version: text.optional().describe("For `.Capabilities.KubeVersion`. Default: the cluster's."),
    api_versions: z.array(text).optional().describe("Added to `.Capabilities.APIVersions`."),
    helm_registry_config: pathSchema.optional().describe("The same as `helmReleaseSettings.registryConfigPath`."),
    helm_chart_debug: flag("Report each run of `helm template` and the files that it rendered, as a warning."),
  }),
);

export type ChartConfig = z.infer<z.ZodObject<ReturnType<typeof chartFields>>>;
export type HelmConfig = z.infer<typeof helmSchema>;
