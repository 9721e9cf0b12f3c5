/** What went wrong, and the holds, which only stop a run for now. */

export class AgentPauseError extends Error {
  override name = this.constructor.name;
}

/** The client was used in a way that it cannot make safe. The message says what to change. */
export class UsageError extends AgentPauseError {}

/** A value that must be stored is not strict JSON. */
export class NotJson extends UsageError {}

/** The portal did not answer, so the call did not run. The run stays open. */
export class Unavailable extends AgentPauseError {}

/** A call contradicts the journal. It did not run, and the run is paused for its owner. */
export class ReplayDiverged extends AgentPauseError {}

/** The step ran, and a person has since had it undone. */
export class StepUndone extends AgentPauseError {}

/** The step is done, but what it returned could not be stored, or has been erased. */
export class ResultNotStored extends AgentPauseError {}

/** The portal refused a request. `code` is stable. */
export class Refused extends AgentPauseError {
  constructor(
    message: string,
    readonly status: number,
    readonly code: string,
  ) {
    super(message);
  }
}

/** The run ended without a result, or a child was aborted alone. */
export class RunFailed extends AgentPauseError {
  constructor(
    message: string,
    readonly run: string,
    readonly status: "failed" | "aborted",
    readonly error?: unknown,
  ) {
    super(message);
  }
}

/** The step did not and will not run. */
export class Denied extends AgentPauseError {
  constructor(
    readonly key: string,
    readonly attempt: string | null,
    readonly by: "person" | "policy" | "system",
    readonly reason: string,
    readonly instruction: string | null,
  ) {
    super(`Step '${key}' was denied by ${by}: ${reason}${instruction ? ` Instruction: ${instruction}` : ""}`);
  }
}

/** The step certainly had no effect. `error` has the `type` and `message` of what the tool threw. */
export class StepFailed extends AgentPauseError {
  constructor(
    readonly key: string,
    readonly attempt: string | null,
    readonly error: unknown,
  ) {
    super(`Step '${key}' failed. ${summarise(error)}`);
  }
}

/** `run` stopped at the step or sleep `key`. Catching a hold does not lift it: every later call throws it again. */
export class Hold extends Error {
  override name = this.constructor.name;
  /** The outermost run that stopped with it. */
  resumeRun: string;
  /** @internal The mark of the latest grant, which shows a portal that its data has been rolled back. */
  seen?: string;

  constructor(
    message: string,
    readonly run: string,
    readonly key: string | null = null,
  ) {
    super(message);
    this.resumeRun = run;
  }

  /** What `agent.resume` needs in any process. It has names only, and no credential. */
  get token(): string {
    return JSON.stringify({ run: this.run, key: this.key, resume_run: this.resumeRun, seen: this.seen });
  }
}

/** A person must decide or answer, at `url`. */
export class PendingApproval extends Hold {
  constructor(
    message: string,
    run: string,
    key: string,
    readonly approval: string,
    readonly url: string,
  ) {
    super(message, run, key);
  }
}

/** The run is asleep, until `wakeBy` at the latest. */
export class Dormant extends Hold {
  wakeBy?: Date;
}

/** The run is paused until a person resumes it. */
export class Paused extends Hold {}

/** The run cannot go on here and now: another process has the step, or this one is letting go of the run. */
export class Busy extends Hold {}

/** The step may or may not have had its effect. */
export class OutcomeUnknown extends Hold {}

/** The run has ended, and takes no more steps. */
export class Aborted extends Hold {}

/** A person changed the run after this code read it. A task starts over by itself; a block is entered again. */
export class Edited extends Hold {}

/** The hold to throw when several branches have stopped. */
export function foremost(stops: unknown[]): Hold | undefined {
  const byUrgency = [Aborted, Edited, Paused, PendingApproval, OutcomeUnknown, Dormant, Hold];
  return byUrgency.flatMap((kind) => stops.filter((stop): stop is Hold => stop instanceof kind))[0];
}

export function isRefusal(error: unknown, ...codes: string[]): error is Refused {
  return error instanceof Refused && codes.includes(error.code);
}

/** A misspelt option, such as that for a key, must not be dropped in silence. */
export function requireKnown(options: object, known: string[], owner: string): void {
  const unknown = Object.keys(options).filter((name) => !known.includes(name));
  if (unknown.length) throw new UsageError(`${owner} has no option ${unknown.join(", ")}. It has ${known.join(", ")}.`);
}

/** An exception as the portal stores it. */
export function describe(error: unknown): { type: string; message: string } {
  const { name, message } = error instanceof Error ? error : new Error(typeof error === "string" ? error : "");
  return { type: name, message: `${message}`.slice(0, 4000).toWellFormed() };
}

/** A stored error as a phrase. Another client may have stored any JSON. */
export function summarise(error: unknown): string {
  const { type, message } = Object(error);
  return type && message !== undefined ? `${type}: ${message}` : String(error);
}

export function warn(message: string): void {
  console.warn(`agentpause: ${message}`);
}
