/** What a run keeps besides its steps: memos for its own replays, and checkpoints for people. */

import { isRefusal, UsageError } from "./errors.js";
import { type Execution, place } from "./execution.js";
import { CHECKPOINT } from "./journal.js";
import { roundTrip } from "./json.js";
import { fit, OWN } from "./keys.js";
import type { Wire } from "./portal.js";
import { confirmEdits, heed, requireDelivered } from "./waiting.js";

export async function memo(execution: Execution, key: string, compute: (signal: AbortSignal) => unknown) {
  if (fit(key).startsWith(OWN)) throw new UsageError(`Memo keys that start with '${OWN}' are the client's own.`);
  const name = execution.journal.memoKey(fit(key));
  const stored = execution.journal.memos.get(name);
  if (stored) return structuredClone(stored.value);
  await execution.stopIfLeaving(key);
  const value = await place.run({ inside: "memo", run: execution.id }, compute, execution.setting.signal);
  const remembered = await execution.remember(name, roundTrip(value, `The value of the memo '${key}'`));
  execution.setting.shift.progressed = true;
  await heed(execution, remembered.status);
  return remembered.value;
}

export async function checkpoint(execution: Execution, key: string, fields: Omit<Wire["CheckpointRequest"], "key">) {
  // The portal does not list checkpoints, so a note saves each replay a request for every one of them.
  const note = fit(CHECKPOINT + fit(key));
  if (execution.journal.memos.has(note)) return;
  // The task may replace what a person wrote, but not unseen.
  const given = Object.entries(fields).filter(([name, value]) => value !== undefined && !execution.unread.has(name));
  const body = { ...roundTrip(Object.fromEntries(given), `The checkpoint '${key}'`), key: fit(key) };
  for (;;) {
    try {
      const record = await execution.post("checkpoint", body);
      const written = (["plan", "context", "obligations"] as const).filter((name) => name in body);
      for (const name of written) execution.record = { ...execution.record, [name]: record[name] };
      execution.checkpointedSeq = Math.max(execution.checkpointedSeq, record.seq);
      await execution.remember(note);
      requireDelivered(execution, record.edits);
      return await heed(execution, record.status);
    } catch (error) {
      // A run that has ended may still have a prohibited interruption to finish.
      if (isRefusal(error, "run_ended")) return heed(execution, "aborted");
      if (!isRefusal(error, "edit_unconfirmed")) throw error;
    }
    await confirmEdits(execution);
  }
}
