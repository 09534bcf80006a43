import type { Reporter, TestModule } from "vitest/node";

/** Ends a CI log with one plain line of totals. */
export default class TotalsReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const count = (state: "passed" | "failed" | "skipped"): string =>
      `${modules.flatMap(({ children }) => [...children.allTests(state)]).length} ${state}`;
    console.log(`${count("passed")}, ${count("failed")}, ${count("skipped")}`);
  }
}
