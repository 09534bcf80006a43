export { resume, unlock } from "./controls.ts";
export { type Deployment, deploy, findingOf, type Operation, prepare } from "./deploy.ts";
export { EMPTY_SPEC } from "./goal.ts";
export { readHistory } from "./history.ts";
export { drift, orphaned, plan, planOffline, releases, showSpec, validate } from "./inspect.ts";
export type { Binding, Checkpoints, Job, Rendering, Settings } from "./job.ts";
export { Neighbourhood } from "./neighbours.ts";
export { type Finding, present, presentProblems } from "./present.ts";
export { inWaves } from "./waves.ts";
