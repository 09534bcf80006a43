export type { Endpoint, Reply, Untyped } from "./api.ts";
export { builtCli, type CliExit, type CliOptions, fairlead, spawnFairlead } from "./cli.ts";
export type { Cluster, Rule } from "./cluster.ts";
export { type ControlPlane, sharedCluster, startControlPlane } from "./control-plane.ts";
export { writeKubeconfig } from "./kubeconfig.ts";
export { images } from "./kubelet/images.ts";
export { LONG } from "./long.ts";
export * from "./manifests.ts";
export { uniqueName } from "./names.ts";
export { freePorts, listen } from "./ports.ts";
export { exec, start } from "./process.ts";
export { actions, asApplied, codes, Project, type ProjectOptions, project } from "./project.ts";
export {
  type Files,
  gitEnv,
  readFiles,
  type Scratch,
  type ScratchRepository,
  scratchProject,
  scratchRepository,
} from "./scratch.ts";
export { lessCollecting } from "./thrift.ts";
export { oldestTool, root, tool, toolEnv } from "./tools.ts";
