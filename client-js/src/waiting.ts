/** Stopping at a hold, and what a run must confirm before it goes on: a person's edits, and its credentials. */

import { Busy, Dormant, Edited, type Hold, isRefusal, Paused, Unavailable, warn } from "./errors.js";
import { type Execution, hasEnded } from "./execution.js";
import { same } from "./json.js";
import { backoff, either, now, type RunRecord, rest, type Wire } from "./portal.js";

const POLL_SECONDS = 20;

export function paused(execution: Execution, key?: string, why = ""): Paused {
  return new Paused(`Run ${execution.id} is paused, until a person resumes it. ${why}`.trim(), execution.id, key);
}

export function whyPaused(record: RunRecord): string {
  return record.pauses.map(({ reason }) => reason).join(" ");
}

/** For the verdicts that a step and a sleep share. */
export async function holdOnRun(execution: Execution, key: string, verdict: string): Promise<Hold> {
  if (verdict === "ended") throw execution.aborted(key);
  if (verdict === "paused") return paused(execution, key);
  if (verdict !== "dormant") {
    return new Busy(`'${key}' got the verdict ${verdict}, which this client does not know.`, execution.id, key);
  }
  const wakeBy = (await execution.read()).dormancy?.wake_by;
  const hold = new Dormant(`Run ${execution.id} is asleep. Resume it by ${wakeBy ?? "now"}.`, execution.id, key);
  return Object.assign(hold, { wakeBy: wakeBy ? new Date(wakeBy) : undefined });
}

export function secondsToWait(wait?: boolean | number): number {
  return wait === true ? Infinity : wait || 0;
}

/** The waiting of one call, which `wait` bounds as a whole. It outlasts an outage of the portal. */
export class Waiter {
  #deadline?: number;
  #latest?: Hold;
  readonly #stops: (AbortSignal | undefined)[];

  constructor(
    private readonly execution: Execution,
    readonly signal = execution.setting.signal,
  ) {
    const runs = execution.isFinishing ? execution.above : [execution, ...execution.above];
    this.#stops = [signal, execution.setting.shift.draining, ...runs.map((run) => run.closing.signal)];
  }

  /** The run, once it has moved past `seq` or a while has passed. Throws the hold when time is up. */
  async poll(hold: Hold, seq: number, atMost = POLL_SECONDS): Promise<RunRecord> {
    const { execution } = this;
    const signal = either(...this.#stops);
    this.#latest = hold;
    this.#deadline ??= now() + secondsToWait(execution.setting.wait);
    for (let left = this.#deadline - now(); left > 0 && !signal.aborted; left = this.#deadline - now()) {
      try {
        // The runs above are blocked on this one, and a heartbeat is their only way to acknowledge a pause.
        if (hold instanceof Paused) for (const run of execution.above) await run.post("heartbeat", {});
        const wait = Number(Math.min(left, atMost).toFixed(3));
        return await execution.read({ after: seq, wait }, { signal, once: true });
      } catch (error) {
        if (!(error instanceof Unavailable || signal.aborted)) throw error;
        await rest(Math.min(left, backoff(4, 5)), signal);
      }
    }
    throw hold;
  }

  /** As `poll`, in the middle of the user's code, which must not go on if the run changed under it. */
  async sitOut(hold: Hold, seq: number, atMost?: number): Promise<RunRecord> {
    const record = await this.poll(hold, seq, atMost);
    requireUnchanged(this.execution, record);
    return record;
  }

  /** For a pause seen in the run's record: no verdict has told the portal that the run has stopped for it. */
  async sitOutPause(record: RunRecord, key?: string): Promise<RunRecord> {
    if (this.execution.setting.wait) await this.execution.post("heartbeat", {});
    return this.sitOut(paused(this.execution, key, whyPaused(record)), record.seq);
  }

  /** After an outage, goes on waiting at the latest hold. A call that has met none fails. */
  async outlast(error: unknown): Promise<void> {
    if (this.signal.aborted && error === this.signal.reason) throw this.#latest ?? this.execution.letGo(this.signal);
    if (!(error instanceof Unavailable && this.#latest)) throw error;
    await this.sitOut(this.#latest, this.execution.seq, 1);
  }
}

/** Honours a pause or an abort between steps, so that a run of nothing but memos cannot outlast one. */
export async function heed(execution: Execution, status: RunRecord["status"]): Promise<void> {
  if (status === "running" || status === "waiting") return;
  const waiter = new Waiter(execution);
  for (let record = await execution.read(); !record.open_interruptions.length; ) {
    if (hasEnded(record)) throw execution.aborted();
    const atOnce = record.status === "paused" || !record.pause_points.length;
    if (!record.pauses.some((pause) => atOnce || Date.parse(pause.grace_until) <= Date.now())) return;
    record = await waiter.sitOutPause(record);
  }
}

function edited({ id }: Execution): Edited {
  return new Edited(`A person changed run ${id} after this code read it. Enter the run again to see the change.`, id);
}

export function requireDelivered(execution: Execution, edits: Wire["Edit"][]): void {
  if (edits.some((edit) => !execution.journal.edits.some(({ seq }) => seq === edit.seq))) throw edited(execution);
}

/** Another process may have confirmed an edit already, so the contents are compared too. */
export function requireUnchanged(execution: Execution, record: RunRecord): void {
  const known = execution.record;
  if (record.open_interruptions.length || hasEnded(known)) return;
  requireDelivered(execution, record.edits);
  // A checkpoint by another branch changes the portal's copy and this one at different moments.
  const inStep = !execution.isDoing("checkpoint") && record.seq >= execution.checkpointedSeq;
  const differs = inStep && !same([record.plan, record.context], [known.plan, known.context]);
  const hasNewUndos = record.undo_queue.some((key) => !known.undo_queue.includes(key));
  if (differs || hasNewUndos || !same(record.instructions, known.instructions)) throw edited(execution);
}

/** Answers a verdict, or a run, that names `credentials` and `edits`. False unless all is now confirmed. */
export async function recheck(
  execution: Execution,
  { seq, credentials: names = [], edits = [] }: Pick<Wire["Verdict"], "seq" | "credentials" | "edits">,
): Promise<boolean> {
  requireDelivered(execution, edits);
  const { runtime, signal } = execution.setting;
  const credentials: Record<string, boolean> = {};
  for (const name of names) {
    try {
      credentials[name] = Boolean(await runtime.credentials.get(name)?.(signal));
    } catch (error) {
      warn(`The check of the credential '${name}' threw, which counts as failing: ${error}`);
      credentials[name] = false;
    }
  }
  try {
    await execution.post("recheck", { seq, credentials });
  } catch (error) {
    if (isRefusal(error, "stale", "run_ended")) return false;
    throw error;
  }
  return Object.values(credentials).every(Boolean);
}

/** Before a checkpoint or the run's end, which get no verdict to prompt them. */
export async function confirmEdits(execution: Execution): Promise<void> {
  const record = await execution.read();
  requireUnchanged(execution, record);
  if (record.edits.length && !(await recheck(execution, record))) await heed(execution, "paused");
}
