import type { TargetRef } from "@fairlead/model";
import type { Deployment } from "../config/load.ts";
import type { DeploymentState, Patch, TargetRow, TargetState } from "../status.ts";
import { type Database, toJsonb } from "./open.ts";

export interface DeploymentRow {
  name: string;
  generation: number;
  state: DeploymentState;
}

export type TargetPatch = TargetRef & { state: Patch<TargetState> };

/** What is known of deployments and their targets. Writes merge fields, so that jobs do not undo each other's. */
export class FleetRecords {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** All are due at once: a delivery may have come while no worker ran. */
  async register(deployments: Deployment[]): Promise<void> {
    await this.#database.query(
      `insert into fairlead.deployments as old (name, digest)
       select name, digest from jsonb_to_recordset($1::text::jsonb) as given(name text, digest text) order by name
       on conflict (name) do update set digest = excluded.digest, due_at = now(),
         generation = old.generation + (old.digest <> excluded.digest)::integer`,
      [toJsonb(deployments.map(({ name, digest }) => ({ name, digest })))],
    );
  }

  /** One worker gets each name. If it dies before it queues the job, the name is due again a minute later. */
  async takeDue(names: string[]): Promise<string[]> {
    const rows = await this.#database.query<{ name: string }>(
      `update fairlead.deployments set due_at = now() + interval '1 minute'
       where due_at <= now() and name = any($1) returning name`,
      [names],
    );
    return rows.map(({ name }) => name);
  }

  async dueIn(name: string, milliseconds: number): Promise<void> {
    await this.#database.query(
      "update fairlead.deployments set due_at = now() + $2 * interval '1 millisecond' where name = $1",
      [name, milliseconds],
    );
  }

  async deployment(name: string): Promise<DeploymentRow> {
    const text = "select name, generation, state from fairlead.deployments where name = $1";
    return (await this.#database.query<DeploymentRow>(text, [name]))[0] as DeploymentRow;
  }

  async update(name: string, patch: Patch<DeploymentState>): Promise<void> {
    await this.#database.query(
      "update fairlead.deployments set state = jsonb_strip_nulls(state || $2::text::jsonb) where name = $1",
      [name, toJsonb(patch)],
    );
  }

  /** `brief` leaves out the last results, which are most of a row. */
  targets(deployment: string, { brief = false } = {}): Promise<TargetRow[]> {
    return this.#database.query(
      `select deployment, project, target, state - $2::text[] as state from fairlead.targets
       where deployment = $1 order by project, target`,
      [deployment, brief ? ["lastDeployResult", "lastPruneResult", "lastValidateResult"] : []],
    );
  }

  async target(deployment: string, { project, target }: TargetRef): Promise<TargetRow | undefined> {
    const text = "select * from fairlead.targets where deployment = $1 and project = $2 and target = $3";
    return (await this.#database.query<TargetRow>(text, [deployment, project, target]))[0];
  }

  async addTargets(deployment: string, targets: TargetRef[]): Promise<void> {
    await this.#database.query(
      `insert into fairlead.targets
       select $1, project, target, '{}' from jsonb_to_recordset($2::text::jsonb) as given(project text, target text)
       on conflict do nothing`,
      [deployment, toJsonb(targets.map(({ project, target }) => ({ project, target })))],
    );
  }

  async updateTargets(deployment: string, patches: TargetPatch[]): Promise<void> {
    if (patches.length === 0) return;
    await this.#database.query(
      `update fairlead.targets as old set state = jsonb_strip_nulls(old.state || given.state)
       from jsonb_to_recordset($2::text::jsonb) as given(project text, target text, state jsonb)
       where old.deployment = $1 and old.project = given.project and old.target = given.target`,
      [deployment, toJsonb(patches.map(({ project, target, state }) => ({ project, target, state })))],
    );
  }

  async forget(deployment: string, { project, target }: TargetRef): Promise<void> {
    const text = "delete from fairlead.targets where deployment = $1 and project = $2 and target = $3";
    await this.#database.query(text, [deployment, project, target]);
  }
}
