import { type KubeObject, SECRET_TYPE, unlessForbidden } from "@fairlead/kube";
import {
  type Backend,
  type BackendConfig,
  backendSchema,
  DEFAULT_BACKEND_NAMESPACE,
  type Elsewhere,
  fail,
  formatTarget,
  type Lock,
  once,
  parseJson,
  releaseNamespace,
  type TargetRef,
} from "@fairlead/model";
import { ClusterNote } from "./cluster-note.ts";
import { STORE_LABEL } from "./kubernetes.ts";
import { LEDGER_KEY } from "./lock.ts";
import { openBackend, type Surroundings } from "./open.ts";
import { namingOf } from "./store.ts";

/** Equal for settings that lead to the same records. It holds no credentials. */
function placeOf({ type, configs }: BackendConfig): string {
  if (type === "kubernetes") return `the namespace ${releaseNamespace({ type, configs })}`;
  if (type === "local") return `the folder ${configs?.path ?? "~/.fairlead/releases"}`;
  const path = [configs.bucket, ...(configs.prefix?.split("/") ?? [])].filter(Boolean).join("/");
  return `${type}://${path}${configs.endpoint ? ` at ${configs.endpoint}` : ""}`;
}

/** An identity that keeps its releases outside the cluster need have no rights to Secrets there. */
const withoutRights = unlessForbidden(undefined);

/**
 * The cluster always knows where a target's releases are: it holds either the ledger or a note of the backend. So a
 * backend that was switched, or lost, is not taken for a new target's.
 */
export class Whereabouts {
  readonly #config: BackendConfig;
  readonly #surroundings: Surroundings;

  constructor(config: BackendConfig, surroundings: Surroundings) {
    this.#config = config;
    this.#surroundings = surroundings;
  }

  /** The configured backend. One outside the cluster keeps the note up to date. */
  backendOf(target: TargetRef, config: BackendConfig = this.#config): Backend {
    const backend = openBackend(config, target, this.#surroundings);
    if (config.type === "kubernetes") return backend;
    return { ...backend, lock: async (request) => this.#noting(await backend.lock(request), target, config) };
  }

  /** The other backends that the cluster knows for the target. */
  async elsewhere(target: TargetRef): Promise<Elsewhere[]> {
    const { name } = namingOf(target);
    const found = (await this.#secretsOf(target)).map(async ({ metadata }): Promise<Elsewhere[]> => {
      const namespace = metadata.namespace as string;
      const isLedger = metadata.name === `${name}.${LEDGER_KEY}`;
      const note = metadata.name === `${name}-backend` ? this.#note(target, namespace) : undefined;
      const config = isLedger
        ? ({ type: "kubernetes", configs: { namespace } } as const)
        : note && (await this.#configIn(note));
      if (!config) return [];
      const place = placeOf(config);
      const backend = this.backendOf(target, config);
      const ifEmpty =
        note &&
        `The releases of ${formatTarget(target)} were in ${place}, and are gone. Restore them. ` +
          `To start afresh, and forget what it deployed, delete ${note.label}.`;
      if (place !== placeOf(this.#config)) return [{ place, backend, ifEmpty }];
      // Another run may have stored the first release meanwhile.
      return ifEmpty && !(await backend.readLedger()) ? fail("history-lost", ifEmpty) : [];
    });
    return (await Promise.all(found)).flat();
  }

  at(config: BackendConfig, target: TargetRef): Elsewhere {
    if (placeOf(config) === placeOf(this.#config))
      fail("usage", `${placeOf(config)} is the target's own backend. Name the one to move from.`);
    return { place: placeOf(config), backend: this.backendOf(target, config) };
  }

  async #secretsOf(target: TargetRef): Promise<KubeObject[]> {
    const options = { labelSelector: `${STORE_LABEL}=${namingOf(target).id}`, metadataOnly: true };
    const list = async (namespace?: string): Promise<KubeObject[] | undefined> =>
      (await this.#surroundings.cluster().list({ type: SECRET_TYPE, namespace }, options).catch(withoutRights))?.items;
    const likely = [...new Set([releaseNamespace(this.#config), DEFAULT_BACKEND_NAMESPACE])];
    return (await list()) ?? (await Promise.all(likely.map(list))).flatMap((items) => items ?? []);
  }

  #note(target: TargetRef, namespace: string): ClusterNote {
    const { name, id } = namingOf(target);
    return new ClusterNote(this.#surroundings.cluster(), namespace, `${name}-backend`, { [STORE_LABEL]: id });
  }

  async #configIn(note: ClusterNote): Promise<BackendConfig | undefined> {
    const text = await note.read();
    if (text === undefined) return undefined;
    try {
      return backendSchema.parse(parseJson(text));
    } catch {
      return fail("backend-damaged", `The backend's settings in ${note.label} are damaged. Correct or delete it.`);
    }
  }

  #noting(lock: Lock, target: TargetRef, config: BackendConfig): Lock {
    const text = JSON.stringify(config);
    const note = (): ClusterNote => this.#note(target, releaseNamespace(config));
    const write = once(async () => {
      const old = await note().read();
      if (old !== text) await (old === undefined ? note().create(text) : note().replace(text));
    });
    const remove = async (): Promise<void> => {
      const noted = await this.#configIn(note());
      if (noted && placeOf(noted) === placeOf(config)) await note().remove();
    };
    // The note comes after the ledger and goes before it, so that no kill leaves it pointing at nothing.
    const [writeLedger, erase] = [lock.writeLedger.bind(lock), lock.erase.bind(lock)];
    return Object.assign(lock, {
      writeLedger: (ledger) => writeLedger(ledger).then(() => write().catch(withoutRights)),
      erase: () => remove().catch(withoutRights).then(erase),
    } satisfies Partial<Lock>);
  }
}
