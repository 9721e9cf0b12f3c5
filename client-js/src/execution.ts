/** One pass of one process through a run, from the top, and which of them the calling code is in. */

import { AsyncLocalStorage } from "node:async_hooks";
import { Aborted, Busy, Hold, isRefusal, ReplayDiverged, Unavailable, UsageError, warn } from "./errors.js";
import { Journal } from "./journal.js";
import { backoff, now, type Portal, type RunRecord, rest, runPath, type Sending, type Wire } from "./portal.js";
import type { Effect, Step } from "./steps.js";

/** What the runs of one Agent share. */
export interface Runtime {
  portal: Portal;
  credentials: Map<string, (signal: AbortSignal) => unknown>;
  undos: Map<string, Effect & { leaseSeconds?: number }>;
}

/** What a run shares with the children that it executes in this process. */
export interface Shift {
  draining?: AbortSignal;
  /** Seconds. It applies only if nothing progresses. */
  releaseDelay?: number;
  progressed?: boolean;
  /** From the token that is resumed, which may know of a time that the process does not. */
  savedMark?: string;
}

export interface Setting {
  runtime: Runtime;
  shift: Shift;
  signal: AbortSignal;
  wait?: boolean | number;
  parent?: Execution;
  hurried?: boolean;
}

/** A line of the user's code: the whole task, or one branch of `run.gather`. A hold stops it for good. */
export interface Branch {
  execution: Execution;
  hold?: Hold;
}

interface Routes {
  steps: [Wire["StepRequest"], Wire["Verdict"]];
  memos: [Wire["MemoRequest"], Wire["Remembered"]];
  sleep: [Wire["SleepRequest"], Wire["SleepVerdict"]];
  checkpoint: [Wire["CheckpointRequest"], RunRecord];
  finish: [Wire["FinishRequest"], RunRecord];
  heartbeat: [Wire["HeartbeatRequest"], RunRecord];
  pause: [Wire["PauseRequest"], RunRecord];
  recheck: [Wire["RecheckRequest"], RunRecord];
}

const TICK_MS = 200;
export const place = new AsyncLocalStorage<Branch | { inside: "tool" | "memo"; run: string; step?: Step }>();
/** The holds of calls that came after their task had ended. They must not keep it from failing. */
export const late = new WeakSet<Hold>();

export function enclosingBranch(what: string): Branch | undefined {
  const where = place.getStore();
  if (!where || "execution" in where) return where;
  throw new UsageError(
    `${what} was called inside a ${where.inside}, whose body a replay skips. Call it from the task.`,
  );
}

export function currentBranch(what: string): Branch {
  const branch = enclosingBranch(what);
  if (branch) return branch;
  throw new UsageError(`${what} was called outside a run, so nothing would govern it. Call it from a task or a block.`);
}

/** The step that the calling tool is executing, for a framework's tool, which is not handed it. */
export function currentStep(): Step {
  const { step } = Object(place.getStore());
  if (!step) throw new UsageError("currentStep() is for the body of a governed tool.");
  return step;
}

export function hasEnded({ status }: RunRecord): boolean {
  return status === "aborted" || hasResult(status);
}

export function hasResult(status: RunRecord["status"]): boolean {
  return status === "completed" || status === "failed";
}

export class Execution {
  readonly id: string;
  readonly path: string;
  readonly portal: Portal;
  seq: number;
  journal = new Journal();
  /** What a person has just edited, and the user's code has not looked at. */
  readonly unread = new Set<string>();
  /** Aborted once the user's code has returned or thrown. */
  readonly closing = new AbortController();
  readonly underWay = new Map<Promise<unknown>, string>();
  /** Each with the run's seq before the call that it stopped. */
  readonly holds = new Map<Hold, number>();
  readonly leases = new Map<string, { seconds: number; renewed: number }>();
  /** By step, what each call came to that failed or was denied. */
  readonly failures = new Map<string, object[]>();
  readonly calls = new Set<string>();
  divergence?: ReplayDiverged;
  hasFannedOut = false;
  isFinishing = false;
  checkpointedSeq = 0;
  #heartbeatSeconds = 0;
  #lastWrite = now();

  constructor(
    readonly setting: Setting,
    /** The run as the user's code sees it. */
    public record: RunRecord,
    readonly isTask = false,
  ) {
    this.id = record.id;
    this.path = runPath(record.id);
    this.portal = setting.runtime.portal;
    this.seq = record.seq;
    this.#saw(record);
  }

  get above(): Execution[] {
    const { parent } = this.setting;
    return parent ? [parent, ...parent.above] : [];
  }

  get sending(): Sending {
    return { signal: this.setting.signal, hurried: this.setting.hurried };
  }

  async post<R extends keyof Routes>(route: R, body: Routes[R][0], sending?: Sending): Promise<Routes[R][1]> {
    const answer = await this.portal.post<Routes[R][1]>(`${this.path}/${route}`, body, { ...this.sending, ...sending });
    this.#lastWrite = now();
    this.seq = Math.max(this.seq, answer.seq);
    return answer;
  }

  async read(poll?: { after: number; wait: number }, sending?: Sending): Promise<RunRecord> {
    return this.#saw(await this.portal.get<RunRecord>(this.path, poll, { ...this.sending, ...sending }));
  }

  list<T>(what: "steps" | "memos" | "sleeps"): Promise<T[]> {
    return this.portal.getAll(`${this.path}/${what}`, {}, this.sending);
  }

  async remember(key: string, value: unknown = null): Promise<Wire["Remembered"]> {
    try {
      return await this.post("memos", { key, value });
    } catch (error) {
      throw isRefusal(error, "run_ended") ? this.aborted() : error;
    }
  }

  aborted(key?: string): Aborted {
    return new Aborted(`Run ${this.id} has ended. To try again, start one with a new key.`, this.id, key);
  }

  /** For a signal that the caller has aborted. The run stays open. */
  letGo(signal = this.setting.signal): Busy {
    const hold = new Busy(`Run ${this.id} was let go, since its signal was aborted. Resume it later.`, this.id);
    return Object.assign(hold, { cause: signal.reason });
  }

  isDoing(kind: string): boolean {
    return [...this.underWay.values()].includes(kind);
  }

  /** Makes a call of the user's code, so that the run neither ends under it nor forgets its hold. */
  async track<T>(branch: Branch, kind: string, call: () => Promise<T>, tool?: string): Promise<T> {
    const { seq } = this;
    const { signal } = this.setting;
    this.hasFannedOut ||= this.underWay.size > 0;
    const work = this.#stopIfHeld(branch, kind, tool).then(call);
    this.underWay.set(work, kind);
    try {
      return await work;
    } catch (error) {
      const stop = signal.aborted && error === signal.reason ? this.letGo() : error;
      if (stop instanceof ReplayDiverged) this.divergence = stop;
      if (stop instanceof Hold) {
        branch.hold ??= stop;
        if (!this.holds.has(stop)) this.holds.set(stop, seq);
      }
      throw stop;
    } finally {
      this.underWay.delete(work);
    }
  }

  /** Refuses a key that has come up before. A call that left nothing in the journal may be made again. */
  async once<T>(kind: string, key: string, call: () => Promise<T>, isRetry = false): Promise<T> {
    const name = `${kind} '${key}'`;
    if (this.calls.has(name) && !isRetry) {
      const advice = "Give each a key of its own, or reuse the first result.";
      throw new UsageError(`The ${name} came up twice in one execution, and the second would be skipped. ${advice}`);
    }
    this.calls.add(name);
    try {
      return await call();
    } catch (error) {
      if (error instanceof Unavailable || kind === "memo" || kind === "sleep") this.calls.delete(name);
      throw error;
    }
  }

  /** Takes nothing new once the process is letting go of the run, except to finish a prohibited interruption. */
  async stopIfLeaving(key: string): Promise<void> {
    const isOrphan = this.above.some((run) => run.closing.signal.aborted);
    if (!isOrphan && !this.setting.shift.draining?.aborted) return;
    for (const run of [this, ...this.above]) if ((await run.#openInterruptions()).length) return;
    const why = isOrphan ? "the run above it has stopped" : "this worker is stopping";
    const hold = new Busy(`'${key}' was not started, because ${why}.`, this.id, key);
    if (isOrphan) late.add(hold);
    throw hold;
  }

  /** Sends heartbeats and renews leases, until the function that it returns is called. */
  keepAlive(): () => void {
    let quietUntil = 0;
    const timer = setInterval(async () => {
      const [at, leases] = [now(), [...this.leases]];
      const isExpiring = leases.some(([, lease]) => at >= lease.renewed + lease.seconds / 3);
      // A heartbeat ends a pause's grace, so none is sent while other writes show that the run is alive.
      if (at < quietUntil || !(isExpiring || at >= this.#lastWrite + this.#heartbeatSeconds)) return;
      quietUntil = Infinity;
      try {
        await this.portal.post(`${this.path}/heartbeat`, { attempts: [...this.leases.keys()] }, { once: true });
        for (const [, lease] of leases) lease.renewed = at;
        [this.#lastWrite, quietUntil] = [at, 0];
      } catch (error) {
        warn(`A heartbeat failed: ${error}`);
        quietUntil = now() + backoff(4, this.#heartbeatSeconds / 3);
      }
    }, TICK_MS).unref();
    return () => clearInterval(timer);
  }

  /** Any `catch` takes a hold, so it is thrown again at each later call. Only a transfer under way may go on. */
  async #stopIfHeld({ hold }: Branch, kind: string, tool?: string): Promise<void> {
    const { signal } = this.setting;
    if (!(hold || this.divergence || signal.aborted || this.closing.signal.aborted)) return;
    await rest(0); // A loop that catches and tries again must not starve the rest of the process.
    if (this.divergence || signal.aborted) throw this.divergence ?? hold ?? this.letGo();
    const open = await this.#openInterruptions();
    if (open.some(({ tools, keys }) => kind === "memo" || (tool && tools[keys.length] === tool))) return;
    if (hold) throw hold;
    const tooLate = new Busy(`A ${kind} came after its task had ended, and did not begin. Await every call.`, this.id);
    late.add(tooLate);
    throw tooLate;
  }

  async #openInterruptions(): Promise<Wire["OpenInterruption"][]> {
    return this.record.prohibited_interruptions.length ? (await this.read()).open_interruptions : [];
  }

  #saw(record: RunRecord): RunRecord {
    this.seq = Math.max(this.seq, record.seq);
    // A sleep may promise heartbeats more often than its run does.
    this.#heartbeatSeconds = Math.min(record.heartbeat_seconds, record.dormancy?.heartbeat_seconds ?? Infinity);
    return record;
  }
}
