import { differences, withValue } from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import { HOOK, isHook, phasesOf } from "./output.ts";
import { keyOf } from "./unstable.ts";

const AT_INSTALL = /-install$/;

function runningAt(manifest: Manifest, keep: (phase: string) => boolean): Manifest[] {
  const phases = phasesOf(manifest).filter(keep);
  return phases.length > 0 ? [{ ...manifest, object: withValue(manifest.object, HOOK, phases.join(",")) }] : [];
}

function differ(one: Manifest, other: Manifest): boolean {
  const settled = ({ object }: Manifest): Manifest["object"] =>
    [...(one.unstable ?? []), ...(other.unstable ?? [])].reduce((rest, path) => withValue(rest, path, null), object);
  return differences(settled(one), settled(other)).length > 0;
}

/**
 * One spec for a chart's renderings as an install and as an upgrade. A hook is taken from the rendering in which it
 * runs. Ordinary objects stay as installed, so that a plan after an apply is empty. `unequal` names what that loses.
 */
export function withUpgradeHooks(
  install: Manifest[],
  upgrade: Manifest[],
): { manifests: Manifest[]; unequal: string[] } {
  const twins = new Map(upgrade.map((manifest) => [keyOf(manifest), manifest]));
  const unequal: Manifest[] = [];
  const installed = install.flatMap((manifest) => {
    const twin = twins.get(keyOf(manifest));
    twins.delete(keyOf(manifest));
    if (twin && !differ(manifest, twin)) return manifest;
    if (isHook(manifest)) {
      if (!twin) return runningAt(manifest, (phase) => AT_INSTALL.test(phase));
      if (!phasesOf(manifest).some((phase) => AT_INSTALL.test(phase))) return twin;
      if (phasesOf(twin).every((phase) => AT_INSTALL.test(phase))) return manifest;
    }
    unequal.push(manifest);
    return manifest;
  });
  const added = [...twins.values()];
  unequal.push(...added.filter((manifest) => !isHook(manifest)));
  return {
    manifests: [...installed, ...added.flatMap((hook) => runningAt(hook, (phase) => !AT_INSTALL.test(phase)))],
    unequal: unequal.map((manifest) => keyOf(manifest).replace(/ +/g, " ")),
  };
}
