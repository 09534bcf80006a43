import type { TargetResult } from "@fairlead/model";
import { appStep, HTTP } from "../platform/apps.ts";
import { until } from "../promises/until.ts";
import { Project, type ProjectOptions, spawnFairlead } from "../rig/index.ts";

/** A project with the app `api`: four Pods of version 1, and a canary whose steps take no time. */
export class CanaryApp extends Project {
  base: object = {};

  static async deployed(base: object = {}, canary: object = {}, options: ProjectOptions = {}): Promise<CanaryApp> {
    const app = new CanaryApp(options);
    app.base = { ports: HTTP, scale: { min: 4 }, rollout: { canary: { interval: "0s", ...canary } }, ...base };
    await app.edit({}).apply();
    return app;
  }

  edit(changes: object): this {
    return this.configure({ steps: [appStep({ ...this.base, ...changes })] });
  }

  /** Each Deployment as `name image replicas`. */
  async deployments(): Promise<string[]> {
    const { items } = await this.cluster.get(`/apis/apps/v1/namespaces/${this.name}/deployments`);
    return items.map(
      ({ metadata, spec }) => `${metadata.name} ${spec.template.spec.containers[0].image} ${spec.replicas}`,
    );
  }

  async names(plural: string): Promise<string[]> {
    const { items } = await this.cluster.get(`/api/v1/namespaces/${this.name}/${plural}`);
    return items.map(({ metadata }) => metadata.name).filter((name) => name.startsWith("api"));
  }

  /** The statuses that runs in this process have announced. */
  get progress() {
    return this.events.flatMap((event) => (event.type === "canary" ? event.canary : []));
  }

  async reached(percentage: number): Promise<void> {
    await until(() => this.progress.at(-1)?.next.trafficPercentage === percentage);
  }

  /** With the built CLI. Throws if it fails. */
  async steer(command: string): Promise<TargetResult> {
    const { code, json, stdout } = await this.cli([command, "--yes", "--json"]);
    if (code !== 0) throw new Error(stdout);
    return json.targets[0];
  }

  /** Applies with the built CLI, and kills it once it prints something that `stops` accepts. False if it ended first. */
  async applyUntil(stops: (stderr: string) => boolean): Promise<boolean> {
    const options = { cwd: this.directory, kubeconfig: this.kubeconfig };
    const { child, output, done } = spawnFairlead(["apply", "--yes"], options);
    child.stderr?.on("data", () => stops(output.stderr) && child.kill("SIGKILL"));
    const { code } = await done;
    // Only to spare the wait for the lock to expire.
    await this.run("unlock");
    return code === null;
  }

  /** Kills a run at each stage that no run has announced before, until one gets to its end. Returns the stages. */
  async applyWithKills(): Promise<string[]> {
    const seen = new Set<string>();
    const isNew = (stderr: string): boolean => {
      const before = seen.size;
      for (const [, state, share] of stderr.matchAll(/ is (canarying|releasing|failed), with (\d+%)/g))
        seen.add(state === "canarying" ? share : state);
      return seen.size > before;
    };
    while (await this.applyUntil(isNew));
    return [...seen];
  }
}
