import { fail } from "@fairlead/model";
import type { Database } from "./open.ts";

/** The version of each is its position. Add to the end, and never edit one that was released. */
const MIGRATIONS = [
  `create table fairlead.deployments (
     name text primary key,
     digest text not null,
     generation integer not null default 1,
     due_at timestamptz not null default now(),
     state jsonb not null default '{}');
   create table fairlead.targets (
     deployment text not null,
     project text not null,
     target text not null,
     state jsonb not null,
     primary key (deployment, project, target));
   create table fairlead.runs (
     id uuid primary key,
     title text not null,
     started_at timestamptz not null default now(),
     status text not null default 'running',
     problems jsonb not null default '[]');
   create index on fairlead.runs (started_at);
   create table fairlead.results (
     run uuid not null references fairlead.runs on delete cascade,
     deployment text not null,
     project text not null,
     target text not null,
     release integer,
     at timestamptz not null default now(),
     headline jsonb not null,
     entry text not null,
     primary key (run, deployment, project, target));
   create index on fairlead.results (deployment, project, target, at);
   create table fairlead.checks (
     key text primary key,
     id bigint not null,
     at timestamptz not null default now());`,
];

/** Workers that start together take turns. */
const LOCK = "select pg_advisory_xact_lock(7146031);";

export async function migrate(database: Database): Promise<void> {
  const steps = MIGRATIONS.map(
    (statements, index) => `do $migration$ begin
      if not exists (select from fairlead.migrations where version = ${index + 1}) then
        ${statements}
        insert into fairlead.migrations values (${index + 1});
      end if;
    end $migration$;`,
  );
  await database.query(`${LOCK}
    create schema if not exists fairlead;
    create table if not exists fairlead.migrations (version integer primary key);
    ${steps.join("\n")}`);
  const newer = await database.query("select from fairlead.migrations where version > $1", [MIGRATIONS.length]);
  if (newer.length > 0) fail("database-too-new", "A newer worker has migrated this database. Upgrade this one.");
}
