import {
  type Command,
  type Problem,
  parseJson,
  stringifyJson,
  type TargetRef,
  type TargetResult,
} from "@fairlead/model";
import { describeOutcome } from "@fairlead/report";
import { type Database, toJsonb } from "./open.ts";

const KEPT_DAYS = 30;
const KEPT_RELEASES = 20;

export interface RunRow {
  id: string;
  title: string;
  started_at: Date;
  status: "running" | "succeeded" | "failed";
  problems: Problem[];
}

/** What one run did to one target, or would do. */
export interface Entry {
  run: string;
  deployment: string;
  command: Command;
  commit?: string;
  /** The revision that it made. */
  release?: number;
  time: string;
  result: TargetResult;
  log: string[];
}

/** What a list shows of an entry. It is stored apart, since lists reload and an entry may take megabytes. */
export interface Headline extends TargetRef, Omit<Entry, "result" | "log"> {
  status: TargetResult["status"];
  outcome: string;
}

function headlineOf({ result, log: _, ...entry }: Entry): Headline {
  const { project, target, status } = result;
  return { ...entry, project, target, status, outcome: describeOutcome(result, entry.command) };
}

/** Runs and their results, which are already masked. */
export class HistoryRecords {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** A job that is taken up again carries on under its id. */
  async start(id: string, title: string): Promise<void> {
    await this.#database.query(
      "insert into fairlead.runs (id, title) values ($1, $2) on conflict (id) do update set title = $2, status = 'running'",
      [id, title],
    );
  }

  async finish(id: string, status: RunRow["status"], problems: Problem[]): Promise<void> {
    const text = "update fairlead.runs set status = $2, problems = $3::text::jsonb where id = $1";
    await this.#database.query(text, [id, status, toJsonb(problems)]);
  }

  async add(entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const rows = entries.map((entry) => {
      const headline = headlineOf(entry);
      return { ...headline, headline, entry: stringifyJson(entry) };
    });
    await this.#database.query(
      `insert into fairlead.results (run, deployment, project, target, release, headline, entry)
       select * from jsonb_to_recordset($1::text::jsonb)
         as given(run uuid, deployment text, project text, target text, release integer, headline jsonb, entry text)
       on conflict (run, deployment, project, target)
         do update set release = excluded.release, headline = excluded.headline, entry = excluded.entry`,
      [toJsonb(rows)],
    );
  }

  recent(): Promise<RunRow[]> {
    return this.#database.query("select * from fairlead.runs order by started_at desc limit $1", [10]);
  }

  async run(id: string): Promise<RunRow | undefined> {
    return (await this.#database.query<RunRow>("select * from fairlead.runs where id = $1", [id]))[0];
  }

  ofRun(id: string): Promise<Headline[]> {
    return this.#headlines("run = $1 order by deployment, project, target", [id]);
  }

  async entry(run: string, deployment: string, { project, target }: TargetRef): Promise<Entry | undefined> {
    const text =
      "select entry from fairlead.results where run = $1 and deployment = $2 and project = $3 and target = $4";
    const [row] = await this.#database.query<{ entry: string }>(text, [run, deployment, project, target]);
    return row && parseJson<Entry>(row.entry);
  }

  /** Newest first. */
  releases(deployment: string, { project, target }: TargetRef): Promise<Headline[]> {
    const where = "deployment = $1 and project = $2 and target = $3 and release is not null order by at desc limit $4";
    return this.#headlines(where, [deployment, project, target, KEPT_RELEASES]);
  }

  async checkRun(key: string): Promise<number | undefined> {
    const [row] = await this.#database.query<{ id: string }>("select id from fairlead.checks where key = $1", [key]);
    return row && Number(row.id);
  }

  async keepCheckRun(key: string, id: number): Promise<void> {
    const text = "insert into fairlead.checks values ($1, $2) on conflict (key) do update set id = $2";
    await this.#database.query(text, [key, id]);
  }

  /** Each target keeps its last releases however old they are, and the plan that waits for approval. */
  async expire(): Promise<void> {
    const old = `< now() - interval '${KEPT_DAYS} days'`;
    await this.#database.query(`
      delete from fairlead.checks where at ${old};
      delete from fairlead.runs where started_at ${old}
        and id::text not in (select state #>> '{awaiting,run}' from fairlead.targets where state ? 'awaiting')
        and id not in (
          select run from (
            select run, row_number() over (partition by deployment, project, target order by at desc) as age
            from fairlead.results where release is not null) as ranked
          where age <= ${KEPT_RELEASES});`);
  }

  async #headlines(where: string, values: unknown[]): Promise<Headline[]> {
    const text = `select headline from fairlead.results where ${where}`;
    return (await this.#database.query<{ headline: Headline }>(text, values)).map(({ headline }) => headline);
  }
}
