export { mayWrite } from "./comment-commands.ts";
export { runGuardingArgs } from "./fork-args.ts";
export { GitCheckout, gitCredentials } from "./git-checkout.ts";
export { handle } from "./handle.ts";
export { getPull } from "./history.ts";
export { type Flow, type Host, type Job, type Outcome, publishFailure } from "./job.ts";
export { removes } from "./record.ts";
export { Repository, repositoryId } from "./repository.ts";
export { type Payload, type Trigger, triggerOf } from "./trigger.ts";
