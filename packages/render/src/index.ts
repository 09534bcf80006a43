export { parseArgs } from "./args.ts";
export { overrideImages, parseImages } from "./images.ts";
export { findProjects } from "./project/find.ts";
export type { Project } from "./project/load.ts";
export { Renderer, type RendererOptions } from "./renderer.ts";
