// The interface of a module. It imports nothing, so that users' modules can be typed with a copy of it.

export interface EnvVar {
  name: string;
  value?: string;
  valueFrom?: object;
}

/** The labels, annotations and env go to workloads, in the order of these fields. `jsonPatcher` goes last. */
export interface Patcher {
  /** Set in every container. `{ name, remove: true }` takes a variable out. */
  environments?: (EnvVar & { remove?: true })[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  podLabels?: Record<string, string>;
  podAnnotations?: Record<string, string>;
  /** By resource id. */
  jsonPatcher?: Record<string, { type: "JSONPatch" | "MergePatch"; payload: object | string }>;
}

export interface Port {
  name: string;
  port: number;
  protocol?: "TCP" | "UDP" | "SCTP";
}

/** The app that a module is an accessory of. */
export interface Workload {
  id: string;
  kind: "Deployment" | "Job" | "CronJob";
  name: string;
  /** The labels that select its Pods, and its Service. */
  selector: Record<string, string>;
  /** A Deployment that has any has a Service of its name. */
  ports: Port[];
  /** The existing account that the app names. */
  serviceAccount?: string;
  /** The hosts of the app's `ingress`, whose object has the app's name. */
  hosts?: string[];
}

export interface ModuleRequest<Input, Config> {
  /** For what it makes: the step's name, or `APP-ACCESSORY`. */
  name: string;
  /** The accessory's key, or the step's name. */
  key: string;
  project: string;
  target: string;
  namespace: string;
  /** The developer's part, valid and with its defaults. */
  input: Input;
  /** The workspace's part for this project, valid and with its defaults. */
  config: Config;
  /** The workspace's `context`. */
  context: Record<string, unknown>;
  /** Absent when the module is a step of its own. */
  workload?: Workload;
  /** Letters and digits that are random once, then stable. Use the result as one whole value of one Secret. */
  generateSecret(length?: number): string;
  /** A reference to an output of what it returns as `terraform`. Use it as one whole value. */
  output(name: string): string;
  /** Set for an offline render and an untrusted checkout: ask nothing of a cloud. */
  offline: boolean;
  warn(message: string): void;
}

export interface ModuleOutput {
  /** Kubernetes objects. */
  resources?: object[];
  patcher?: Patcher;
  /** Becomes the step `NAME.terraform`, which goes first. `config` is in Terraform's JSON syntax. */
  terraform?: { config: object; vars?: Record<string, unknown> };
  /** Each has the fields of a step's `helm`, and becomes the step `NAME.KEY`, which follows `NAME.terraform`. */
  charts?: Record<string, object>;
}

/** `Schema` is JSON Schema in a user's module. */
export interface Module<Input = Record<string, never>, Config = Record<string, never>, Schema = object> {
  /** What a workspace's `version` is compared with, in a module that is not a package. */
  version?: string;
  /** Absent: it takes none. */
  input?: Schema;
  /** Absent: it takes none. */
  config?: Schema;
  generate(request: ModuleRequest<Input, Config>): ModuleOutput | Promise<ModuleOutput>;
}
