import type { ApplyContext, ResourceRecord } from "@fairlead/model";
import type { Outcome } from "../plan/outcome.ts";

export interface StepWriter {
  /** False if a write failed. */
  write(outcomes: Outcome[]): Promise<boolean>;
  awaitHealth(outcomes: Outcome[], deadline: number): Promise<void>;
}

/** Reaches a step's planned state by a way of its own. */
export interface Strategy {
  step: string;
  /** Of the temporary objects that it may make. */
  records: ResourceRecord[];
  apply(outcomes: Outcome[], writer: StepWriter, context: ApplyContext): Promise<boolean>;
}
