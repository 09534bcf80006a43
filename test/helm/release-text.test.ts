import { expect, test } from "vitest";
import { configMap } from "../rig/index.ts";
import { toolEnv } from "../rig/tools.ts";
import { release } from "./releases.ts";

const TEXTS = ["a\nb\n", "a\nb\n\n", "a\nb\n\n\n", "a\nb \n", "a\nb ", "a\nb\t\n", "a\n---\nb\n...\n", "\n"];

test.concurrent.for(["current", "oldest"])(
  "text reaches the cluster to its last byte through the %s Helm",
  async (tools) => {
    const maps = TEXTS.map((text, index) => configMap(`map-${index}`, { text }));
    // As JSON, so that Helm's own rendering keeps it whole.
    const app = release(
      maps.map((map) => JSON.stringify(map)).join("\n---\n"),
      { skipAwait: true },
      { env: toolEnv(tools) },
    );
    expect((await app.built("apply", "--yes")).errors).toEqual([]);
    expect(await Promise.all(maps.map(async (map) => (await app.live(map)).data.text))).toEqual(TEXTS);
  },
);
