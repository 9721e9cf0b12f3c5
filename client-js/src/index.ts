export {
  Agent,
  type AgentOptions,
  type Declaration,
  type RunOptions,
  type Task,
  type TaskDefinition,
} from "./agent.js";
export {
  Aborted,
  AgentPauseError,
  Busy,
  Denied,
  Dormant,
  Edited,
  Hold,
  NotJson,
  OutcomeUnknown,
  Paused,
  PendingApproval,
  Refused,
  ReplayDiverged,
  ResultNotStored,
  RunFailed,
  StepFailed,
  StepUndone,
  Unavailable,
  UsageError,
} from "./errors.js";
export { currentStep } from "./execution.js";
export type { Checkpoint, Edit, Run } from "./run.js";
export type { Obligation, SleepTerms, Waking } from "./sleeping.js";
export type { Outcome, Step } from "./steps.js";
export type { CallOptions, Terms, Tool, ToolDefinition } from "./tools.js";
export type { WorkOptions } from "./worker.js";
