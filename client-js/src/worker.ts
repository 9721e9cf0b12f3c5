/** The worker: takes up whichever of the agent's runs can move, until it is told to stop. */

import { hostname } from "node:os";
import { Hold, RunFailed, Unavailable, warn } from "./errors.js";
import type { Shift } from "./execution.js";
import { backoff, either, type Portal, type RunRecord, rest, type Wire } from "./portal.js";

export interface WorkOptions {
  concurrency?: number;
  name?: string;
  /** Stops it, once the steps and prohibited interruptions under way are done. Default: SIGTERM or SIGINT. */
  signal?: AbortSignal;
}

// A claim that is cut off may strand its run, so a stopping worker waits the poll out. That keeps it short.
const CLAIM_SECONDS = 2;
const MAX_DELAY_SECONDS = 15;
const REMEMBERED_RUNS = 10_000;

export async function work(
  portal: Portal,
  tasks: string[],
  resume: (record: RunRecord, shift: Shift) => Promise<unknown>,
  { concurrency = 4, name = `${hostname()}:${process.pid}`, signal }: WorkOptions,
): Promise<void> {
  const stopping = new AbortController();
  const draining = either(signal, stopping.signal);
  const stop = () => {
    stopping.abort();
    process.off("SIGTERM", stop).off("SIGINT", stop); // A second one does what it would have done.
  };
  if (!signal) process.on("SIGTERM", stop).on("SIGINT", stop);
  /** For each run, how often in a row it was taken up and did not move. It is released later each time. */
  const idle = new Map<string, number>();

  async function takeUp(record: RunRecord): Promise<void> {
    const times = idle.get(record.id) ?? 0;
    if (idle.size >= REMEMBERED_RUNS) idle.clear();
    idle.set(record.id, times + 1);
    const shift: Shift = { draining, releaseDelay: times && backoff(times, MAX_DELAY_SECONDS) };
    await resume(record, shift).catch((error) => {
      if (!(error instanceof Hold || error instanceof RunFailed))
        warn(`Run ${record.id} threw ${error?.stack ?? error}`);
    });
    if (shift.progressed) idle.delete(record.id);
  }

  async function serve(): Promise<void> {
    const claim: Wire["ClaimRequest"] = { worker: name, tasks, wait: CLAIM_SECONDS, history: true };
    for (let failures = 0; !draining.aborted; ) {
      try {
        const record = await portal.post<RunRecord>("/runs/claim", claim, { once: true });
        failures = 0;
        if (record.id) await takeUp(record);
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        if (!failures++) warn(error.message);
        await rest(backoff(failures, 5), draining);
      }
    }
  }

  // A refused token stops every slot, and is thrown to whoever started the worker.
  const slots = await Promise.allSettled(Array.from({ length: concurrency }, () => serve().finally(stop)));
  await portal.flush();
  for (const slot of slots) if (slot.status === "rejected") throw slot.reason;
}
