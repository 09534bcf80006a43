import type { Files } from "../rig/index.ts";

/** One state of a folder of manifests. Version 0 is deployed; each later one changes the same few objects again. */
export interface Input {
  manifests(version: number): Record<string, string>;
  /** The names of the Deployments that a later version changes. */
  changed: string[];
}

const SERVICES_PER_NAMESPACE = 20;

const numbered = (count: number, line: (n: number) => string): string =>
  Array.from({ length: count }, (_, n) => line(n)).join("\n");

/** Five objects, as a small service has. Its CPU and memory are written in forms that the server rewrites. */
export function service(name: string, namespace: string | undefined, version: number): string {
  const header = (apiVersion: string, kind: string): string =>
    `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n${namespace ? `  namespace: ${namespace}\n` : ""}  labels:\n    app: ${name}`;
  return `${header("v1", "ServiceAccount")}
---
${header("v1", "ConfigMap")}
data:
${numbered(20, (n) => `  SETTING_${n}: "value ${n} of ${name}"`)}
---
${header("apps/v1", "Deployment")}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: ${name}
  template:
    metadata:
      labels:
        app: ${name}
    spec:
      serviceAccountName: ${name}
      containers:
        - name: main
          image: registry.example/${name}:1.${version}.0
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - configMapRef:
                name: ${name}
          env:
${numbered(8, (n) => `            - name: VAR_${n}\n              value: "${n}"`)}
          resources:
            requests:
              cpu: "0.1"
              memory: 1024Mi
          readinessProbe:
            httpGet:
              path: /ready
              port: http
---
${header("v1", "Service")}
spec:
  selector:
    app: ${name}
  ports:
    - name: http
      port: 80
      targetPort: http
---
${header("policy/v1", "PodDisruptionBudget")}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: ${name}
`;
}

/** `count` services, twenty to a namespace, with their namespaces. */
export function services(count: number, changedCount: number, prefix = "shop"): Input {
  const names = Array.from({ length: count }, (_, n) => `svc-${n}`);
  const namespaceOf = (index: number): string => `${prefix}-${Math.floor(index / SERVICES_PER_NAMESPACE)}`;
  const namespaces = [...new Set(names.map((_, index) => namespaceOf(index)))];
  return {
    changed: names.slice(0, changedCount),
    manifests: (version) => ({
      "00-namespaces.yaml": namespaces
        .map((name) => `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`)
        .join("---\n"),
      ...Object.fromEntries(
        names.map((name, index) => [
          `${name}.yaml`,
          service(name, namespaceOf(index), index < changedCount ? version : 0),
        ]),
      ),
    }),
  };
}

/** Someone's own manifests. The change is to the replicas of the first Deployment that sets them. */
export function borrowed(files: Record<string, Buffer>): Input {
  const texts = Object.entries(files)
    .filter(([name]) => /\.ya?ml$/.test(name))
    .map(([name, bytes]) => [name.replaceAll("/", "-"), String(bytes)] as const);
  const [file, text] =
    texts.find(([, text]) => /^kind: Deployment$/m.test(text) && /^ {2}replicas: \d+$/m.test(text)) ?? [];
  if (!file || !text) throw new Error("the folder has no Deployment with replicas");
  return {
    changed: [String(/^ {2}name: (.+)$/m.exec(text)?.[1])],
    manifests: (version) => ({
      ...Object.fromEntries(texts),
      [file]: text.replace(/^ {2}replicas: (\d+)$/m, (_, count) => `  replicas: ${Number(count) + version}`),
    }),
  };
}

export type Format = "manifests" | "kustomize" | "helm";

/** The input as a project, whose `k8s` folder every tool is given. */
export function projectFiles(input: Input, version: number, format: Format, name = "bench"): Files {
  const manifests = input.manifests(version);
  const folder = format === "helm" ? "k8s/templates" : "k8s";
  const source = format === "helm" ? { helm: { chart: "./k8s" } } : { [format]: "k8s" };
  return {
    "fairlead.yaml": { name, targets: { main: {} }, steps: [{ name: "bench", ...source }] },
    ...Object.fromEntries(Object.entries(manifests).map(([file, text]) => [`${folder}/${file}`, text])),
    ...(format === "kustomize" && { "k8s/kustomization.yaml": { resources: Object.keys(manifests) } }),
    ...(format === "helm" && { "k8s/Chart.yaml": { apiVersion: "v2", name: "bench", version: "1.0.0" } }),
  };
}
