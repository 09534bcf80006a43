import { type Elsewhere, fail, type Ledger, problem, type TargetRef } from "@fairlead/model";
import { selectorOf } from "./deploy.ts";
import { History, moveHistory, readHistory } from "./history.ts";
import type { Binding, Settings } from "./job.ts";
import { withLock } from "./locking.ts";
import type { Finding } from "./present.ts";
import { refuseForeign } from "./repository.ts";

interface Stray extends Elsewhere {
  ledger: Ledger;
}

/** The target's releases in backends other than its own, under any of its names. */
async function straysOf({ target, elsewhere }: Binding): Promise<Stray[]> {
  const under = async (name: TargetRef): Promise<Stray[]> => {
    const found = (await elsewhere(name)).map(async (other) => {
      const ledger = await other.backend.readLedger();
      if (ledger) return [{ ...other, ledger }];
      return other.ifEmpty ? fail("history-lost", other.ifEmpty) : [];
    });
    return (await Promise.all(found)).flat();
  };
  return (await Promise.all([target, ...target.previousNames].map(under))).flat();
}

/** The target's history. An empty one is refused while another backend records what the target has deployed. */
export async function readOwnHistory(binding: Binding): Promise<History> {
  const history = await readHistory(binding);
  const stray = history.latest
    ? undefined
    : (await straysOf(binding)).find(({ ledger }) => ledger.resources.length > 0);
  if (!stray) return history;
  const remedy = `Move them with \`fairlead migrate ${selectorOf(binding)}\`, or set the backend back.`;
  return fail(
    "backend-changed",
    `This target's releases are in ${stray.place}, which is no longer its backend. ${remedy}`,
  );
}

/** What `migrate` would do. */
export async function planMigration(binding: Binding): Promise<Finding> {
  const [stray] = await straysOf(binding);
  if (!stray) return { status: "skipped", reason: "It has no releases in another backend." };
  return {
    releases: stray.ledger.releases,
    warnings: [problem("migration", `Its releases move here from ${stray.place}.`)],
  };
}

/** Moves the releases into the target's backend under both locks. A run that is killed can be repeated. */
export async function migrate(binding: Binding, settings: Settings): Promise<Finding> {
  const [stray, other] = await straysOf(binding);
  if (!stray) return planMigration(binding);
  if (other) fail("ambiguous-history", `It has releases in ${stray.place} and in ${other.place}. Choose with --from.`);
  refuseForeign(stray.ledger, binding.target, settings.repository);
  const [from, to] = [stray.backend, binding.backendOf(binding.target)];
  const unseen = new History(to, undefined);
  return withLock(binding, unseen, settings, ({ lock: target }) =>
    withLock({ ...binding, backendOf: () => from }, unseen, settings, async ({ lock: source }): Promise<Finding> => {
      const last = source.ledger?.releases.at(-1)?.createTime;
      if (!target.ledger) {
        const { releases } = (await moveHistory(from, source, target)) ?? {};
        return { releases, revision: releases?.at(-1)?.revision };
      }
      const { releases } = target.ledger;
      if (source.ledger && !releases.some(({ createTime }) => createTime === last)) {
        const remedy = "Neither was touched. Remove the one that is out of date.";
        fail("ambiguous-history", `It has releases in its own backend, and others in ${stray.place}. ${remedy}`);
      }
      // The run that copied them may have been killed before the cluster learnt where they are.
      await target.writeLedger(target.ledger);
      await source.erase();
      return { releases, revision: releases.at(-1)?.revision };
    }),
  );
}
