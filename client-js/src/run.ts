/** The run as the user's code holds it. */

import { foremost, Unavailable, UsageError } from "./errors.js";
import { type Branch, currentBranch, type Execution, place } from "./execution.js";
import { type Args, roundTrip } from "./json.js";
import { derived, fit } from "./keys.js";
import { take } from "./matching.js";
import { checkpoint, memo } from "./memos.js";
import type { Wire } from "./portal.js";
import { fromWire, type Obligation, type SleepTerms, sleep, toWire, type Waking } from "./sleeping.js";

export type Edit = Pick<Wire["Edit"], "by" | "reason" | "plan" | "context" | "instruction">;

export interface Checkpoint {
  plan?: unknown[];
  context?: Args;
  next?: unknown;
  /** All that the run still owes. Those left out are closed. */
  obligations?: Obligation[];
}

const FAN_OUT = 32;

export class Run {
  readonly id: string;
  readonly key: string;
  readonly signal: AbortSignal;
  readonly #execution: Execution;

  /** @internal */
  constructor(execution: Execution) {
    this.#execution = execution;
    this.id = execution.id;
    this.key = execution.record.key;
    this.signal = execution.setting.signal;
  }

  /** As last declared, checkpointed or edited. */
  get plan(): unknown[] {
    return this.#read("plan", this.#execution.record.plan);
  }

  /** As last declared, checkpointed or edited. */
  get context(): Args {
    return this.#read("context", this.#execution.record.context);
  }

  /** What people have told the run, oldest first. */
  get instructions(): string[] {
    return this.#read("instruction", this.#execution.record.instructions);
  }

  /** Who changed what and why, oldest first. */
  get edits(): Edit[] {
    this.#execution.unread.clear();
    return structuredClone(this.#execution.journal.edits).map(({ seq, at, redo, ...edit }) => edit);
  }

  /** Those still open. */
  get obligations(): Obligation[] {
    return fromWire(this.#execution.record.obligations);
  }

  /** Calls a function that has no effects once, and gives every replay the same value. */
  memo<T>(key: string, compute: (signal: AbortSignal) => T): Promise<Awaited<T>> {
    const computing = (run: Execution) => run.once("memo", key, () => memo(run, key, compute));
    return this.#call("memo", computing) as Promise<Awaited<T>>;
  }

  /** A person's answer, which fits the JSON Schema if one is given. */
  ask<T = unknown>(prompt: string, { schema, key }: { schema?: object; key?: string } = {}): Promise<T> {
    return this.#call("step", async (run) => {
      const question = roundTrip({ prompt, schema: schema ?? null }, "The question");
      return (await take(run, { key: fit(key ?? derived("question", question)), question })).result as T;
    });
  }

  /** Shows people where the run stands. A key used before changes nothing. */
  checkpoint(key: string, fields: Checkpoint = {}): Promise<void> {
    return this.#call("checkpoint", (run) =>
      checkpoint(run, key, { ...fields, obligations: toWire(fields.obligations) }),
    );
  }

  /** Throws `Dormant`, or blocks under `wait`, until the sleep is over. The first call fixes its terms. */
  sleep<Notes>(key: string, terms: SleepTerms<Notes>): Promise<Waking<Notes>> {
    return this.#call("sleep", (run) => run.once("sleep", key, () => sleep(run, key, terms))) as Promise<Waking<Notes>>;
  }

  /** Like `Promise.all`, but a hold or an error stops only its own branch, and is thrown when all have stopped. */
  async gather<const Branches extends readonly (() => unknown)[]>(
    branches: Branches,
    { limit = FAN_OUT } = {},
  ): Promise<{ -readonly [N in keyof Branches]: Awaited<ReturnType<Branches[N]>> }> {
    if (!(limit >= 1) || branches.some((branch) => typeof branch !== "function")) {
      throw new UsageError("run.gather() takes functions, as in run.gather([() => tool(args)]), and a limit from 1.");
    }
    const trunk = currentBranch("run.gather()");
    const [results, errors, queue] = [[] as unknown[], [] as unknown[], branches.entries()];
    trunk.execution.hasFannedOut = true;
    const work = async () => {
      for (const [index, body] of queue) {
        const branch: Branch = { ...trunk };
        try {
          results[index] = await place.run(branch, body);
        } catch (error) {
          errors.push(error);
        }
        if (branch.hold) errors.push(branch.hold);
      }
    };
    await Promise.all(Array.from({ length: Math.min(limit, branches.length) }, work));
    // A failure would end the run under the branches that are only waiting. It comes up again once they are through.
    trunk.hold ??= foremost(errors);
    if (errors.length) throw trunk.hold ?? errors.find((error) => error instanceof Unavailable) ?? errors[0];
    return results as never;
  }

  #read<T>(name: string, value: T): T {
    this.#execution.unread.delete(name);
    return structuredClone(value);
  }

  async #call<T>(kind: string, call: (execution: Execution) => Promise<T>): Promise<T> {
    return this.#execution.track(currentBranch("A method of a run"), kind, () => call(this.#execution));
  }
}
