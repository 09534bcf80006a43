import { SECRET_TYPE } from "@fairlead/kube";
import {
  type FixedImage,
  fail,
  isObject,
  type JsonObject,
  patternFilter,
  type RegistrySecret,
  type Target,
} from "@fairlead/model";
import { imageName } from "@fairlead/render";
import semver from "semver";
import type { Session } from "../session.ts";
import { type Choices, type Container, selects } from "./overrides.ts";
import { type Login, loginFor, TagLister } from "./registry.ts";

const REGEX = "regex:";
const TAG = /^\w[\w.-]{0,127}$/;

function pickerOf(filter: string): (tags: string[]) => string | undefined {
  const refuse = (): never =>
    fail(
      "bad-version-filter",
      `The versionFilter ${JSON.stringify(filter)} is neither a range, such as ^1.4, nor regex:PATTERN.`,
    );
  if (!filter.startsWith(REGEX)) {
    return semver.validRange(filter) ? (tags) => semver.maxSatisfying(tags, filter) ?? undefined : refuse();
  }
  const matching = patternFilter(filter.slice(REGEX.length)) ?? refuse();
  const { compare } = new Intl.Collator("en", { numeric: true });
  return (tags) => matching(tags).sort(compare).at(-1);
}

function authsOf(config: string, name: string): JsonObject {
  try {
    return { ...JSON.parse(config).auths };
  } catch {
    return fail("registry-secret", `The .dockerconfigjson of the Secret ${name} is not JSON.`);
  }
}

async function readLogins(
  { name, namespace }: RegistrySecret,
  target: Target,
  session: Session,
): Promise<[string, Login][]> {
  const cluster = session.clusterOf(target);
  const { masker, signal } = session.settings;
  const place = namespace ?? target.namespace ?? cluster.capabilities.defaultNamespace;
  const secret = await cluster.get({ type: SECRET_TYPE, namespace: place, name }, { signal });
  if (!secret)
    fail(
      "registry-secret",
      `There is no Secret ${name} in the namespace ${place}. Create it, or correct registrySecrets.`,
    );
  const data = isObject(secret.data) ? secret.data : {};
  const read = (key: string): string | undefined =>
    data[key] ? Buffer.from(String(data[key]), "base64").toString() : undefined;
  const [config, registry] = [read(".dockerconfigjson"), read("registry")?.trim()];
  const auths = config
    ? authsOf(config, name)
    : registry
      ? { [registry]: { username: read("username"), password: read("password") } }
      : fail("registry-secret", `The Secret ${name} needs .dockerconfigjson, or registry, username and password.`);
  return Object.entries(auths).map(([address, entry]) => {
    const { auth, username, password } = isObject(entry) ? entry : {};
    // As for the kubelet, `auth` wins.
    const basic = auth
      ? String(auth)
      : password
        ? Buffer.from(`${username}:${password}`).toString("base64")
        : undefined;
    if (basic) masker.add(basic);
    return [address, { basic, ca: read("caFile"), insecure: read("insecure")?.trim() === "true" }];
  });
}

/** The newest admitted tag for each container that has a `versionFilter`. */
export async function newestImages(
  target: Target,
  containers: Container[],
  secrets: RegistrySecret[],
  session: Session,
): Promise<Choices> {
  const { request, settings } = session;
  if (request.untrusted) fail("untrusted", "updateImages asks no registry for an untrusted checkout, such as a fork.");
  const filtered = containers.flatMap((container) => {
    const entry: FixedImage = request.images?.findLast((given) => selects(given, container)) ?? {
      image: "",
      ...container,
    };
    return entry.versionFilter && !entry.resultImage ? { container, filter: entry.versionFilter } : [];
  });
  if (filtered.length === 0) return new Map();
  const logins = (await Promise.all(secrets.map((secret) => readLogins(secret, target, session)))).flat();
  const choices = filtered.map(async ({ container, filter }) => {
    const pick = pickerOf(filter);
    const image = imageName(container.authored);
    const login = loginFor(image, logins);
    // One list a run, so that a tag pushed meanwhile does not reach only some of the targets.
    const tags = await session.once(["tags", image, login], () => new TagLister(image, login, settings.signal).list());
    const tag =
      pick(tags.filter((candidate) => TAG.test(candidate))) ??
      fail(
        "no-version",
        `None of the ${tags.length} tags of ${image} matches the versionFilter ${JSON.stringify(filter)}.`,
      );
    return [container, { image: `${image}:${tag}`, fromRegistry: true }] as const;
  });
  return new Map(await Promise.all(choices));
}
