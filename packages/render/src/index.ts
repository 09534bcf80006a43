export { parseArgs } from "./args.ts";
export {
  checkImages,
  imageName,
  objectOf,
  parseImages,
  type Slot,
  selectsSlot,
  slotsIn,
  slotsOf,
  withImages,
} from "./images.ts";
export { type Policy, parsePolicies } from "./policies.ts";
export { findProjects } from "./project/find.ts";
export { type Project, previewOf, settingsOf } from "./project/load.ts";
export { readValidFile } from "./project/settings-file.ts";
export { Renderer } from "./renderer.ts";
