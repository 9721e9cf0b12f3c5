/** What surrounds the user's code: opening a run, catching up with it, and ending or releasing it. */

import { randomUUID } from "node:crypto";
import {
  Aborted,
  Busy,
  Denied,
  describe,
  Edited,
  foremost,
  Hold,
  isRefusal,
  Paused,
  Refused,
  ReplayDiverged,
  ResultNotStored,
  RunFailed,
  StepFailed,
  summarise,
  Unavailable,
  UsageError,
  warn,
} from "./errors.js";
import { Execution, enclosingBranch, hasEnded, hasResult, late, place, type Setting } from "./execution.js";
import { CHILD, EDIT, Journal, type NotedEdit, type StoredStep } from "./journal.js";
import { isObject, roundTrip, same } from "./json.js";
import { fit } from "./keys.js";
import { either, type Portal, type RunRecord, rest, runPath, type Wire } from "./portal.js";
import { perform } from "./steps.js";
import { confirmEdits, paused, Waiter, whyPaused } from "./waiting.js";

export type Body = (execution: Execution) => Promise<unknown>;
type Opening = Omit<Wire["OpenRunRequest"], "key">;

/** Opens the run with this key, or goes on with it. Inside another run it is a child, so that none escapes a pause. */
export async function start(setting: Setting, key: string | undefined, opening: Opening, body: Body) {
  const branch = enclosingBranch("A task or agent.run()");
  if (!branch) {
    const request = { ...opening, key: fit(key ?? randomUUID()), history: true };
    const record = await setting.runtime.portal.post<RunRecord>("/runs", request, { signal: setting.signal });
    if (isSameWork(record, opening)) return execute(setting, record, body);
    throw new UsageError(`The run '${key}' exists, with another task or other input. Use a new key for new work.`);
  }
  if (!key) throw new UsageError("A child run needs a key, by which a replay of its parent finds it again.");
  const parent = branch.execution;
  const { shift, signal, wait } = parent.setting;
  const below = { ...setting, parent, shift, wait: setting.wait ?? wait, signal: either(signal, setting.signal) };
  const child = async () => {
    const record = await openChild(below, parent, { ...opening, key: fit(key), history: true });
    try {
      return await execute(below, record, body);
    } catch (error) {
      if (error instanceof ReplayDiverged)
        throw new Paused(`The child '${key}' is paused. ${error.message}`, record.id);
      if (!(error instanceof Aborted)) throw error;
      if (hasEnded(await parent.read())) throw parent.aborted();
      throw new RunFailed(`The child '${key}' was aborted.`, record.id, "aborted");
    }
  };
  return parent.track(branch, "child", () => parent.once("child", key, child));
}

async function openChild(setting: Setting, parent: Execution, opening: Wire["OpenRunRequest"]): Promise<RunRecord> {
  const { portal } = setting.runtime;
  const note = fit(CHILD + opening.key);
  const known = parent.journal.memos.get(note);
  let record: RunRecord;
  if (known) {
    // Opening it again would count as its heartbeat, and hide that its worker has died.
    record = await portal.get(runPath(known.value as string), { history: true }, parent.sending);
  } else {
    await parent.stopIfLeaving(opening.key);
    if (parent.record.edits.length) await confirmEdits(parent);
    record = await portal.post<RunRecord>("/runs", { ...opening, parent: parent.id }, parent.sending).catch((error) => {
      throw isRefusal(error, "run_ended") ? parent.aborted() : error;
    });
    await parent.remember(note, record.id);
  }
  const wasEdited = known && parent.journal.editedSince(known.seq) && record.task === (opening.task ?? null);
  if (!isSameWork(record, opening) && !wasEdited) {
    throw new ReplayDiverged(`The child '${opening.key}' began with other input. Compute that in run.memo().`);
  }
  // A child is left to the worker that has it. Its end makes the parent resumable.
  const waiter = new Waiter(new Execution(setting, record));
  while (record.worker && !hasEnded(record)) {
    record = await waiter.poll(new Busy(`The child '${record.key}' is with a worker.`, record.id), record.seq);
  }
  return record;
}

/** A deploy may have taken a member out of the input, so only what the caller gave must agree. */
function isSameWork({ task, input: first }: RunRecord, { task: named = null, input }: Opening): boolean {
  if (task !== named) return false;
  if (!isObject(first) || !isObject(input)) return same(first, input);
  return Object.entries(input).every(([name, value]) => same(value, first[name]));
}

/** Takes a run as far as it can go, and returns its result. With no body, only its undos can be run. */
export async function execute(setting: Setting, record: RunRecord, body?: Body): Promise<unknown> {
  const isTask = record.task !== null || !body;
  for (;;) {
    const execution = new Execution(setting, record, isTask);
    try {
      const returned = await executing(execution, body);
      return isTask ? resultOf(execution.record) : returned;
    } catch (error) {
      // A parent must meet the same error now as on its replays, which do not run the child again.
      if (isTask && setting.parent && execution.record.status === "failed") resultOf(execution.record, error);
      if (!isTask || !(error instanceof Edited || error instanceof Aborted)) throw error;
      record = await execution.read();
      if (error instanceof Edited) continue;
      if (hasResult(record.status)) return resultOf(record); // Another process finished it first.
      throw error;
    }
  }
}

function resultOf({ status, result, key, id }: RunRecord, cause?: unknown): unknown {
  if (status !== "failed") return result;
  const message = `The run '${key}' failed. ${summarise(result)}\nTo try again, start one with a new key.`;
  throw Object.assign(new RunFailed(message, id, status, result), { cause });
}

async function executing(execution: Execution, body?: Body): Promise<unknown> {
  const { seq, setting } = execution;
  const stopBeating = execution.keepAlive();
  try {
    await catchUp(execution);
    if (execution.isTask && hasResult(execution.record.status)) return;
    if (!body) throw new Busy(`This Agent has no task to replay run ${execution.id} with.`, execution.id);
    const [ending] = await Promise.allSettled([place.run({ execution }, async () => body(execution))]);
    return await conclude(execution, ending);
  } catch (error) {
    const stop = setting.signal.aborted && error === setting.signal.reason ? execution.letGo() : error;
    execution.closing.abort();
    if (stop instanceof Hold) {
      stop.resumeRun = execution.id;
      // Its own mark stands until a step has shown it to the portal.
      stop.seen = setting.shift.savedMark ?? execution.portal.seen;
    }
    const from = execution.holds.size ? Math.min(...execution.holds.values()) : seq;
    if (!(stop instanceof Edited && execution.isTask)) await release(execution, from);
    throw stop;
  } finally {
    stopBeating();
  }
}

/** Does what a person has queued, and returns only if the run may move. */
async function catchUp(execution: Execution): Promise<void> {
  const waiter = new Waiter(execution);
  for (;;) {
    const { record } = execution;
    const [undo] = record.undo_queue;
    if (undo) {
      if (!execution.journal.steps.has(undo)) await load(execution);
      await runUndo(execution, execution.journal.steps.get(undo) as StoredStep);
      execution.record = await execution.read();
    } else if (record.open_interruptions.length) {
      break; // A prohibited interruption is seen through, whatever has happened to the run.
    } else if (record.status === "aborted") {
      throw execution.aborted();
    } else if (record.status === "paused") {
      execution.record = await waiter.poll(paused(execution, undefined, whyPaused(record)), record.seq);
    } else break;
  }
  const { seq, status } = execution.record;
  if (seq > 1 && !(execution.isTask && hasResult(status))) await load(execution);
  if (!hasEnded(execution.record)) await deliverEdits(execution);
}

/** The history comes with the run when that is opened, resumed or claimed. */
async function load(execution: Execution): Promise<void> {
  const { portal, path, sending, record } = execution;
  const { history } = record.history ? record : await portal.get<RunRecord>(path, { history: true }, sending);
  delete record.history;
  if (!history) return; // Another process has finished the task.
  execution.journal = new Journal(
    await portal.readOn(`${path}/steps`, history.steps, sending),
    await portal.readOn(`${path}/memos`, history.memos, sending),
    await portal.readOn(`${path}/sleeps`, history.sleeps, sending),
  );
}

/** One that fails or is denied goes on the owner's list, and does not hold up the rest. */
async function runUndo(execution: Execution, { key, tool, proposed_args }: StoredStep): Promise<void> {
  const missing = () =>
    Promise.reject(new UsageError(`This process has no undo named ${tool}. Deploy one, and retry.`));
  const handler = execution.setting.runtime.undos.get(`${tool}`);
  const proposal = { key, tool: `${tool}`, args: proposed_args ?? {}, lease_seconds: handler?.leaseSeconds };
  try {
    await perform(execution, proposal, handler ?? { prepare: missing });
  } catch (error) {
    if (!(error instanceof Denied || error instanceof StepFailed || error instanceof ResultNotStored)) throw error;
    warn(error.message);
  }
}

/** The portal lists an edit only until it is confirmed, so it is noted for replays, with the memos that it voids. */
async function deliverEdits(execution: Execution): Promise<void> {
  const { journal } = execution;
  for (const edit of execution.record.edits) {
    if (journal.memos.has(EDIT + edit.seq)) continue;
    const { value } = await execution.remember(EDIT + edit.seq, { ...edit, redo: journal.unspentMemos() });
    journal.edits.push(value as NotedEdit);
  }
  // An earlier execution may have confirmed it on the way to a question, with no effect proposed since.
  const latest = [...journal.steps.values()].reduce((most, step) => (step.tool ? Math.max(most, step.seq) : most), 0);
  for (const edit of journal.edits.filter(({ seq }) => seq > latest)) {
    for (const name of ["plan", "context", "instruction"]) if (name in edit) execution.unread.add(name);
  }
}

/** Ends the run, or throws why it stays open. A hold counts even if the user's code caught it. */
async function conclude(execution: Execution, ending: PromiseSettledResult<unknown>): Promise<unknown> {
  execution.closing.abort();
  while (execution.underWay.size) {
    await Promise.allSettled(execution.underWay.keys());
    await rest(0); // The branch may go straight on to the next step of a prohibited interruption.
  }
  execution.isFinishing = true;
  const { divergence } = execution;
  if (divergence) {
    await execution.post("pause", { reason: divergence.message, grace_seconds: 0 }).catch(warn);
    throw divergence;
  }
  const hasFailed = ending.status === "rejected";
  const hold = foremost([...execution.holds.keys()].filter((hold) => !(hasFailed && late.has(hold))));
  if (hold) throw hold;
  execution.setting.signal.throwIfAborted();
  if (hasFailed && (ending.reason instanceof Hold || ending.reason instanceof Unavailable)) throw ending.reason;
  const isOpen = !hasResult(execution.record.status);
  let result: unknown;
  try {
    if (hasFailed) throw ending.reason;
    result = roundTrip(ending.value, "The run's result");
  } catch (error) {
    if (isOpen) await finish(execution, { outcome: "failed", result: describe(error) });
    throw error;
  }
  if (isOpen) await finish(execution, { outcome: "completed", result });
  return result;
}

async function finish(execution: Execution, ending: Wire["FinishRequest"]): Promise<void> {
  const waiter = new Waiter(execution);
  // The first try names the run as the user's code saw it. Any other follows a look at what has changed.
  for (let isFirst = true; ; isFirst = false) {
    if (!isFirst) await confirmEdits(execution);
    const { seq, id, record } = execution;
    try {
      execution.record = await execution.post("finish", isFirst ? { ...ending, seq: record.seq } : ending);
      return;
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      if (error.code === "run_ended") throw execution.aborted();
      if (error.code === "stale") continue;
      if (error.code === "open_children" && (await finishConversations(execution.portal, id))) continue;
      if (error.code === "paused") {
        await execution.post("heartbeat", {});
        await waiter.sitOut(paused(execution), seq);
      } else if (error.code === "in_flight" || error.code === "open_children") {
        await waiter.sitOut(new Busy(`Run ${id} cannot end yet. ${error.message} Resume it later.`, id), seq);
      } else {
        const isUnfit = ending.outcome === "completed" && (error.status === 400 || error.status === 413);
        if (isUnfit) await finish(execution, { outcome: "failed", result: describe(error) });
        throw error;
      }
    }
  }
}

/** Nobody finishes a framework's conversation, and a run cannot end before those under it. True if any ended. */
async function finishConversations(portal: Portal, parent: string): Promise<boolean> {
  let hasEndedOne = false;
  for (const child of await portal.getAll<RunRecord>("/runs", { limit: 500, parent, status: "running" })) {
    if (!child.idle_seconds || child.undelivered.length || child.edits.length) continue;
    if ((await portal.getAll<StoredStep>(`${runPath(child.id)}/steps`)).some(({ state }) => state === "unknown"))
      continue;
    await finishConversations(portal, child.id);
    try {
      await portal.post(`${runPath(child.id)}/finish`, { outcome: "completed" });
      hasEndedOne = true;
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
  }
  return hasEndedOne;
}

/** `seq` is from before the earliest hold, so that the portal notices whatever has lifted one since. */
async function release({ record, portal, path, setting }: Execution, seq: number): Promise<void> {
  if (hasEnded(record) && !record.undo_queue.length && !record.open_interruptions.length) return;
  const { releaseDelay, progressed } = setting.shift;
  if (releaseDelay && !progressed && !setting.parent) {
    return portal.deliverLater(`${path}/release`, { seq }, Math.min(releaseDelay, record.heartbeat_seconds));
  }
  await portal.deliver(`${path}/release`, { seq }, { once: true }).catch(warn);
}
