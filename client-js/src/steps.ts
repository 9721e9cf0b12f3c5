/** A step: ask for it, have its effect, report. */

import { randomUUID } from "node:crypto";
import {
  Busy,
  Denied,
  describe,
  type Hold,
  isRefusal,
  NotJson,
  OutcomeUnknown,
  PendingApproval,
  Refused,
  ReplayDiverged,
  ResultNotStored,
  StepFailed,
  StepUndone,
  summarise,
} from "./errors.js";
import { type Execution, place } from "./execution.js";
import { type Args, isExact, isObject, roundTrip, same } from "./json.js";
import { OWN } from "./keys.js";
import { backoff, now, rest, type Wire } from "./portal.js";
import { Trace } from "./tracing.js";
import { holdOnRun, recheck, Waiter } from "./waiting.js";

export type Proposal = Omit<Wire["StepRequest"], "attempt">;
export type Verdict = Wire["Verdict"];

/** The step that a tool is executing. */
export interface Step {
  run: string;
  key: string;
  attempt: string;
  /** The same on every attempt at the step. */
  idempotencyKey: string;
  /** As the portal granted them. */
  args: Args;
  instruction: string | null;
  /** The signed grant, if the agent's configuration gives the tool one. */
  grant?: string;
  signal: AbortSignal;
}

/** A finished step: the same on the first execution and on every replay. */
export interface Outcome<T, A = Args> {
  key: string;
  result: T;
  /** What ran. */
  args: A;
  /** What the agent first asked for. */
  proposed: A;
  steered: boolean;
  instruction: string | null;
}

export interface Effect {
  /** Turns the granted arguments into the call to make. If it throws, nothing has run. */
  prepare(step: Step): Promise<() => unknown>;
  failsOn?: (error: unknown) => boolean;
  undoTool?: string;
}

/** Leave to run a step now. Its lease is renewed until it is reported. */
export class Grant {
  constructor(
    readonly execution: Execution,
    readonly proposal: Proposal,
    readonly step: Step,
    readonly isExact: boolean,
  ) {}
}

// Stored in place of a result that could not be, so that replays throw as the first execution did.
const NOT_STORED = `${OWN}result_not_stored`;
const LONG_POLL_SECONDS = 50;
export const ADVICE = "Compute what varies in run.memo(), or tell the call apart with a key.";

export async function perform(execution: Execution, proposal: Proposal, effect?: Effect, signal?: AbortSignal) {
  const trace = await Trace.begin(proposal.tool);
  return trace.around(async (): Promise<Outcome<unknown>> => {
    const waiter = new Waiter(execution, signal);
    for (let tries = 0; ; tries++) {
      const claimed = await claim(execution, proposal, waiter, trace).catch((error) => {
        if (!isRefusal(error, "key_reused")) throw error;
        throw new ReplayDiverged(`The key '${proposal.key}' already names a different call. ${ADVICE}`);
      });
      if (!(claimed instanceof Grant)) return outcomeOf(proposal, claimed);
      try {
        return await execute(claimed, effect as Effect); // A question is answered, and never granted.
      } catch (error) {
        if (!(error instanceof OutcomeUnknown)) throw error;
        // From here on an outage throws this too: Unavailable would say that nothing ran.
        await waiter.sitOut(error, execution.seq, 0);
        await rest(backoff(tries, 15), waiter.signal);
      }
    }
  });
}

/** A grant, or the verdict `done`, `failed` or `denied`. Each attempt begins with `prefix`. */
export async function claim(execution: Execution, proposal: Proposal, waiter: Waiter, trace: Trace, prefix = "") {
  const { key } = proposal;
  const { signal } = waiter;
  for (;;) {
    await execution.stopIfLeaving(key);
    const attempt = prefix + randomUUID().replaceAll("-", "");
    try {
      signal.throwIfAborted();
      const verdict = await ask(execution, { ...proposal, trace: trace.id }, attempt, signal);
      if (!verdict) continue;
      trace.hear(execution, verdict);
      if (verdict.verdict === "go") {
        const { idempotency_key, args, instruction, grant } = verdict as Required<Verdict>;
        execution.portal.seen = verdict.seen ?? execution.portal.seen;
        execution.leases.set(attempt, { seconds: Number(verdict.lease_seconds), renewed: now() });
        const step = { run: execution.id, key, attempt, idempotencyKey: idempotency_key, instruction, grant, signal };
        return new Grant(execution, proposal, { ...step, args: args ?? {} }, isExact(args));
      }
      if (isFinal(verdict)) return verdict;
      if (verdict.verdict === "recheck") {
        await recheck(execution, verdict);
        continue;
      }
      const hold = await holdFor(execution, key, verdict);
      let { seq } = await waiter.sitOut(hold, verdict.seq);
      // Whatever could end a wait for a person is an entry in the run's journal.
      while (verdict.verdict === "wait" && seq === verdict.seq) {
        ({ seq } = await waiter.sitOut(hold, seq, LONG_POLL_SECONDS));
      }
    } catch (error) {
      await waiter.outlast(error);
    }
  }
}

/** Asks again for a grant that has lain unused. If it no longer holds, it is given back. */
export async function stillHolds(grant: Grant): Promise<boolean> {
  const { execution, proposal, step } = grant;
  const verdict = await execution.post("steps", { ...proposal, attempt: step.attempt }).catch(() => undefined);
  if (verdict?.verdict !== "go") await report(grant, { outcome: "not_run" });
  return verdict?.verdict === "go";
}

function isFinal({ verdict }: Verdict): boolean {
  return verdict === "done" || verdict === "failed" || verdict === "denied";
}

/** Nothing, if the step must be asked for afresh. */
async function ask(execution: Execution, proposal: Proposal, attempt: string, signal: AbortSignal) {
  const { portal, setting } = execution;
  const [results, notRun] = [`${execution.path}/results`, { key: proposal.key, attempt, outcome: "not_run" }];
  const seen = [...new Set([portal.seen, setting.shift.savedMark])].filter((mark) => mark !== undefined);
  let wasResent = false;
  const onResend = () => {
    wasResent = true;
  };
  const verdict = await execution.post("steps", { ...proposal, attempt, seen }, { signal, onResend }).catch((error) => {
    // The portal may have granted it, and would otherwise come to doubt a step that never began.
    if (!(error instanceof Refused)) portal.deliverLater(results, notRun);
    throw error;
  });
  setting.shift.savedMark = undefined;
  portal.onVerdict?.(verdict);
  if (!wasResent || verdict.attempt !== attempt || verdict.verdict === "go" || isFinal(verdict)) return verdict;
  try {
    await portal.deliver(results, notRun);
  } catch (error) {
    if (isRefusal(error, "not_granted")) return verdict;
    throw error;
  }
}

async function holdFor(execution: Execution, key: string, verdict: Verdict): Promise<Hold> {
  const { id, portal } = execution;
  const { approval = "", rules = [], matches = [] } = verdict;
  switch (verdict.verdict) {
    case "wait": {
      const url = `${portal.url}/admin/approvals/${approval}/`;
      const said = matches.map(({ message }) => (message ? ` ${message}` : "")).join("");
      const message = `Step '${key}' waits for a person (${rules.join(", ")}).${said}\nThey decide at ${url}`;
      return new PendingApproval(message, id, key, approval, url);
    }
    case "busy":
      return new Busy(`Step '${key}' cannot go now. ${verdict.reason} Resume the run later.`, id, key);
    case "unknown":
      return new OutcomeUnknown(`Step '${key}' may have had its effect. Its owner must settle that.`, id, key);
    default:
      return holdOnRun(execution, key, verdict.verdict);
  }
}

export async function execute(grant: Grant, effect: Effect): Promise<Outcome<unknown>> {
  const { step, execution } = grant;
  let call: (() => unknown) | undefined;
  let returned: unknown;
  try {
    if (!grant.isExact) throw new RangeError("An argument has more digits than a JavaScript number keeps.");
    const own = { ...step, args: structuredClone(step.args) };
    call = await effect.prepare(own);
    returned = await place.run({ inside: "tool", run: step.run, step: own }, call);
  } catch (cause) {
    const error = describe(cause);
    // An abort says nothing of whether the effect happened, whatever `failsOn` would make of it.
    if (call && (step.signal.aborted || !effect.failsOn?.(cause))) {
      await report(grant, { outcome: "unknown", error });
      const advice = "If that error always means no effect, have failsOn say so.";
      throw Object.assign(doubt(step, `threw ${summarise(error)}, and may have had its effect. ${advice}`), { cause });
    }
    const stored = await reportOrDoubt(grant, { outcome: "failed", error });
    if (stored.state === "failed") throw Object.assign(new StepFailed(step.key, step.attempt, error), { cause });
    if (stored.state !== "done") throw doubt(step, "failed here, but had passed to another attempt.");
    return storedOutcome(grant, stored);
  }
  let stored: Wire["Reported"];
  try {
    const result = roundTrip(returned, "Its result");
    const undo = effect.undoTool ? { tool: effect.undoTool, args: { args: step.args, result } } : undefined;
    stored = await reportOrDoubt(grant, { outcome: "done", result, undo });
  } catch (error) {
    const isUnfit = Object(error).cause instanceof Refused && [400, 413, 422].includes(Object(error).cause.status);
    if (!(error instanceof NotJson || isUnfit)) throw error;
    const why = describe(isUnfit ? Object(error).cause : error).message;
    stored = await reportOrDoubt(grant, { outcome: "done", result: { [NOT_STORED]: why } });
  }
  execution.setting.shift.progressed = true;
  return storedOutcome(grant, stored);
}

type Report = Omit<Wire["ResultRequest"], "key" | "attempt">;

/** No signal cuts a report short. With no answer, the process goes on sending it. */
export async function report({ execution, step }: Grant, details: Report): Promise<Wire["Reported"] | undefined> {
  const body = { key: step.key, attempt: step.attempt, ...details };
  try {
    return await execution.portal.deliver(`${execution.path}/results`, body, { hurried: execution.setting.hurried });
  } catch (cause) {
    throw Object.assign(doubt(step, `is ${details.outcome}, but the portal refused its report: ${cause}`), { cause });
  } finally {
    execution.leases.delete(step.attempt);
  }
}

async function reportOrDoubt(grant: Grant, details: Report): Promise<Wire["Reported"]> {
  const stored = await report(grant, details);
  if (stored) return stored;
  throw doubt(grant.step, `is ${details.outcome}, but the portal is not answering. This process goes on reporting it.`);
}

function doubt(step: Step, what: string): OutcomeUnknown {
  return new OutcomeUnknown(`Step '${step.key}' ${what}`, step.run, step.key);
}

function storedOutcome({ proposal, step }: Grant, { result, seq }: Wire["Reported"]): Outcome<unknown> {
  const { attempt, args, instruction } = step;
  return outcomeOf(proposal, { verdict: "done", seq, attempt, args, instruction, result });
}

export function outcomeOf({ key, args: proposed = {} }: Proposal, verdict: Verdict): Outcome<unknown> {
  const { attempt, result, instruction = null, by = "system", reason = "" } = verdict;
  if (verdict.verdict === "denied") throw new Denied(key, attempt, by, reason, instruction);
  if (verdict.verdict === "failed") throw new StepFailed(key, attempt, verdict.error);
  if (verdict.undone) throw new StepUndone(`Step '${key}' ran and was undone. To do it again, give it a new key.`);
  const lost = verdict.erased ? "Its run is erased, or is another person's." : isObject(result) && result[NOT_STORED];
  if (lost) throw new ResultNotStored(`Step '${key}' is done and will not run again. ${lost}`);
  const args = verdict.args ?? {};
  return structuredClone({ key, result, args, proposed, instruction, steered: !same(args, proposed) });
}
