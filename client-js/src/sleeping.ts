/** Sleeping on purpose, and what a run must do on waking before its code goes on. */

import { Busy, isRefusal, requireKnown, warn } from "./errors.js";
import { type Execution, hasEnded } from "./execution.js";
import { WOKE } from "./journal.js";
import { roundTrip } from "./json.js";
import { fit } from "./keys.js";
import type { Wire } from "./portal.js";
import { heed, holdOnRun, paused, recheck, requireUnchanged, Waiter } from "./waiting.js";

export interface Obligation {
  what: string;
  due?: Date;
  /** Who is told when the run sleeps, pauses or is cut short. Default: its owner. */
  delegate?: string;
}

export interface SleepTerms<Notes = unknown> {
  type: Wire["SleepRequest"]["type"];
  reason: string;
  resumeCondition: string;
  maxSeconds: number;
  safetyContact: string;
  /** The name of the signal that wakes it. */
  signal?: string;
  heartbeatSeconds?: number;
  notes?: Notes;
  obligations?: Obligation[];
}

export interface Waking<Notes = unknown> {
  /** With `budget`, the sleep never began. */
  wokenBy: "timer" | "signal" | "person" | "budget";
  notes: Notes;
  obligations: Obligation[];
  /** The signal's. */
  data: unknown;
}

const REFUSED = "Its dormancy budget is spent, or the sleep has become unsound. Its owner can extend the budget.";

export function toWire(obligations?: Obligation[]): Wire["ObligationRequest"][] | undefined {
  return obligations?.map((obligation) => ({ ...obligation, due: obligation.due?.toISOString() }));
}

export function fromWire(obligations: Wire["Obligation"][] = []): Obligation[] {
  return obligations.map(({ what, due, delegate }) => ({
    what,
    due: due ? new Date(due) : undefined,
    delegate: delegate ?? undefined,
  }));
}

export async function sleep(execution: Execution, key: string, terms: SleepTerms): Promise<Waking> {
  const { resumeCondition, maxSeconds, safetyContact, heartbeatSeconds, obligations, ...others } = terms;
  requireKnown(others, ["type", "reason", "signal", "notes"], "Besides its required terms, run.sleep()");
  const note = fit(WOKE + key);
  const slept = execution.journal.memos.has(note) && execution.journal.sleeps.get(fit(key));
  if (slept) return waking(slept);
  const stays = execution.setting.wait === true;
  if (heartbeatSeconds && !stays) warn(`Sleep '${key}' promises no heartbeats, since only wait: true can keep them.`);
  const request = {
    ...others,
    key: fit(key),
    resume_condition: resumeCondition,
    max_seconds: maxSeconds,
    safety_contact: safetyContact,
    heartbeat_seconds: stays ? heartbeatSeconds : undefined,
    obligations: toWire(obligations),
  };
  const waiter = new Waiter(execution);
  const verdict = await untilAwake(execution, roundTrip(request, `The sleep '${key}'`), waiter);
  await getUp(execution, key, waiter);
  // Replays that pass this sleep later must not check again: they may be inside a prohibited interruption.
  const { status } = await execution.remember(note);
  execution.setting.shift.progressed = true;
  await heed(execution, status);
  return waking(verdict);
}

async function untilAwake(execution: Execution, request: Wire["SleepRequest"], waiter: Waiter) {
  const { key } = request;
  for (;;) {
    await execution.stopIfLeaving(key);
    const [{ seq, id }, wasStepping] = [execution, execution.isDoing("step")];
    try {
      const answer = await execution.post("sleep", request);
      if (answer.verdict === "awake") return answer;
      const isRefused = answer.verdict === "escalated";
      const hold = isRefused ? paused(execution, key, REFUSED) : await holdOnRun(execution, key, answer.verdict);
      await waiter.sitOut(hold, answer.seq);
    } catch (error) {
      if (isRefusal(error, "already_dormant")) await waiter.sitOut(await holdOnRun(execution, key, "dormant"), seq);
      else if (!isRefusal(error, "in_flight")) await waiter.outlast(error);
      // A step of another branch ends with nobody's help, so it is no reason to give the run up.
      else if (wasStepping || execution.isDoing("step")) await execution.read({ after: seq, wait: 1 });
      else await waiter.sitOut(new Busy(`Sleep '${key}' cannot begin in a prohibited interruption.`, id, key), seq);
    }
  }
}

/** The portal would ask for a recheck only at the next step, which a memo, a child or the end may precede. */
async function getUp(execution: Execution, key: string, waiter: Waiter): Promise<void> {
  for (;;) {
    const record = await execution.read();
    requireUnchanged(execution, record);
    execution.record = { ...execution.record, obligations: record.obligations };
    if (hasEnded(record) || record.open_interruptions.length) return;
    if (record.pauses.length) await waiter.sitOutPause(record, key);
    else if (!(record.credentials.length || record.edits.length) || (await recheck(execution, record))) return;
  }
}

function waking({ woken_by, notes, obligations, data }: Wire["Sleep"] | Wire["SleepVerdict"]): Waking {
  return structuredClone({ wokenBy: woken_by as Waking["wokenBy"], notes, obligations: fromWire(obligations), data });
}
