import { defineConfig } from "vitest/config";
import { toolEnv } from "./test/rig/tools.ts";

// Importing the product and warming it up again would cost each file about two seconds.
const common = { env: toolEnv(), isolate: false, setupFiles: "test/rig/each-file.ts" };

export default defineConfig({
  test: {
    // Most tests wait on a server or a child process, so even a small machine runs two files at once.
    maxWorkers: "100%",
    projects: [
      {
        test: { ...common, name: "unit", include: ["{packages,apps,actions}/*/src/**/*.test.ts"], testTimeout: 30_000 },
      },
      {
        test: {
          ...common,
          name: "cluster",
          include: ["test/**/*.test.ts"],
          globalSetup: "test/rig/global-setup.ts",
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect: { poll: { timeout: 60_000, interval: 100 } },
        },
      },
    ],
  },
});
