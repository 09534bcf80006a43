import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loginFor, TagLister } from "../../packages/core/src/images/registry.ts";
import { exec, listen, scratchProject, tool } from "../rig/index.ts";
import { standIn } from "../stores/stand-in.ts";

const TAGS = { tags: ["1.0.0"] };
const list = (address, login = {}) =>
  new TagLister(`${new URL(address).host}/acme/web`, login, new AbortController().signal).list();

test("a login is chosen as the kubelet chooses it", () => {
  const addresses = [
    "*.example",
    "git.example",
    "git.example/team",
    "https://git.example/v2/team/web/",
    "git.example:5000",
    "https://index.docker.io/v1/",
  ];
  const logins = addresses.map((address) => [address, { basic: address }]);
  const chosen = {
    "git.example/team/web": "https://git.example/v2/team/web/",
    "git.example/team/api": "git.example/team",
    "git.example/teamster/api": "git.example",
    "git.example:5000/team/web": "git.example:5000",
    "other.example/web": "*.example",
    "deep.other.example/web": undefined,
    nginx: "https://index.docker.io/v1/",
  };
  for (const [image, address] of Object.entries(chosen)) expect(loginFor(image, logins).basic, image).toBe(address);
});

test("a registry's certificate must be signed by caFile, unless the login is insecure", async () => {
  const { directory } = scratchProject();
  const issue = async (name) => {
    const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectAltName=IP:127.0.0.1";
    const own = ["-subj", `/CN=${name}`, "-out", `${name}.crt`, "-keyout", `${name}.key`];
    await exec(tool("openssl"), [...request.split(" "), ...own], { cwd: directory });
    const [cert, key] = ["crt", "key"].map((ending) => readFileSync(join(directory, `${name}.${ending}`), "utf8"));
    return { cert, key };
  };
  const [own, other] = await Promise.all([issue("own"), issue("other")]);
  const server = createServer(own, (_, response) => response.end(JSON.stringify(TAGS)));
  onTestFinished(() => server.close().closeAllConnections());
  const address = `https://127.0.0.1:${await listen(server)}`;
  expect(await list(address, { ca: own.cert })).toEqual(TAGS.tags);
  await expect(list(address, { ca: other.cert })).rejects.toThrow(/cannot be reached \(.*CERT/);
  expect(await list(address, { insecure: true })).toEqual(TAGS.tags);
});

test("a busy registry is asked four times at most", async () => {
  const busyFor = (times) => standIn(() => (times-- > 0 ? [429, "", { "retry-after": "0" }] : [200, TAGS]));
  expect(await list(await busyFor(3))).toEqual(TAGS.tags);
  await expect(list(await busyFor(4))).rejects.toThrow("answered 429");
});

test("a challenge's values need no quotes, and a token may come as access_token but not be absent", async () => {
  const granting = (grant) =>
    standIn(({ url, headers }) => {
      if (url.pathname === "/token") return [url.searchParams.get("service") === "tags" ? 200 : 400, grant];
      if (headers.authorization === "Bearer granted") return [200, TAGS];
      return [401, "", { "www-authenticate": `bearer Realm="http://${headers.host}/token", service=tags` }];
    });
  expect(await list(await granting({ token: "", access_token: "granted" }))).toEqual(TAGS.tags);
  await expect(list(await granting({}))).rejects.toThrow("gave no token");
});

test("a redirect to another host is followed without the login", async () => {
  const elsewhere = await standIn(({ headers }) => (headers.authorization ? [400] : [200, TAGS]));
  const registry = await standIn(({ headers }) =>
    headers.authorization ? [307, "", { location: elsewhere }] : [401, "", { "www-authenticate": "Basic" }],
  );
  expect(await list(registry, { basic: btoa("reader:password") })).toEqual(TAGS.tags);
});

test("another host that a redirect leads to is asked for a token of its own, with no login", async () => {
  const elsewhere = await standIn(({ url, headers }) => {
    if (url.pathname === "/moved") return [308, "", { location: `/token${url.search}` }];
    if (url.pathname === "/token") {
      return headers.authorization ? [400] : [200, { token: url.searchParams.getAll("scope").join("+") }];
    }
    if (headers.authorization === "Bearer repository:a:pull+repository:b:pull") return [200, TAGS];
    const bearer = `Bearer realm="http://${headers.host}/moved",scope="repository:a:pull repository:b:pull"`;
    return [401, "", { "www-authenticate": `Basic realm="tags", ${bearer}` }];
  });
  const registry = await standIn(() => [307, "", { location: elsewhere }]);
  expect(await list(registry, { basic: btoa("reader:password") })).toEqual(TAGS.tags);
});

test("a refusal names the registry's error code", async () => {
  const registry = await standIn(() => [404, { errors: [{ code: "NAME_UNKNOWN" }] }]);
  await expect(list(registry)).rejects.toThrow("answered 404 NAME_UNKNOWN");
});
