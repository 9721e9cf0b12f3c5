/** A conversation is a run or, once the portal has closed that for idleness, a series of runs. */

import { Aborted, isRefusal } from "../errors.js";
import { Execution, type Setting } from "../execution.js";
import { isHistory, Journal, type StoredStep } from "../journal.js";
import { fit, OWN } from "../keys.js";
import type { RunRecord, Wire } from "../portal.js";

export type RunsEdit = Wire["Edit"] & { run: string };
/** A call that was answered with a person's edits, and never runs. */
export interface Told {
  turn?: string;
  edits: RunsEdit[];
}

/** The client's notes on a call: the mark that it `first` had, what it was `told`, and that it is in `doubt`. */
type Kind = "first" | "told" | "doubt";

export class Conversation {
  /** Only the `current` run takes new steps. The `closed` ones answer for old calls. */
  private constructor(
    readonly closed: Execution[],
    readonly current: Execution,
  ) {}

  static async open(setting: Setting, name: string, opening: Omit<Wire["OpenRunRequest"], "key">) {
    const { signal, hurried, runtime } = setting;
    for (const closed: Execution[] = []; ; ) {
      const key = fit(closed.length ? `conversation-${closed.length + 1}:${name}` : `conversation:${name}`);
      const record = await runtime.portal
        .post<RunRecord>("/runs", { ...opening, key }, { signal, hurried })
        .catch((error) => {
          if (!isRefusal(error, "run_ended")) throw error;
          throw new Aborted(`The conversation's parent run ${opening.parent} has ended.`, `${opening.parent}`);
        });
      const run = new Execution(setting, record);
      // After the run itself, so that an edit which it no longer lists is sure to be among the notes.
      if (run.seq > 1) run.journal = new Journal([], await run.list("memos"));
      markDelivered(run);
      if (record.status !== "completed") return new Conversation(closed, run);
      await loadSteps(run);
      closed.push(run);
    }
  }

  note(kind: Kind, id: string): (Wire["Memo"] & { place: number }) | undefined {
    for (const [place, run] of [...this.closed, this.current].entries()) {
      const memo = run.journal.memos.get(fit(`${OWN}${kind}:${id}`));
      if (memo) return { ...memo, place };
    }
  }

  /** The first value that is stored stands. */
  async write<T>(kind: Kind, id: string, value: T): Promise<T> {
    const stored = await this.current.remember(fit(`${OWN}${kind}:${id}`), value);
    this.current.journal.memos.set(stored.key, stored);
    markDelivered(this.current);
    return stored.value as T;
  }

  /** The latest closed run that has an outcome for this key, or may have had its effect. */
  closedWith(key: string): Execution | undefined {
    return this.closed.findLast((run) => {
      const step = run.journal.stepFor(key);
      return step && (isHistory(step) || step.attempts.length);
    });
  }

  /** What people have changed that the model cannot have known of when it made this call. */
  editsSince(id: string, turn?: () => string): RunsEdit[] {
    const runs = [...this.closed, this.current];
    const first = this.note("first", id);
    const nameOf = ({ run, seq }: RunsEdit) => `${run} ${seq}`;
    const edits = new Map<string, RunsEdit>();
    for (const { id: run, record } of runs)
      for (const edit of record.edits) edits.set(`${run} ${edit.seq}`, { ...edit, run });
    const told = runs.flatMap(toldIn).flatMap((note) => note.edits.map((edit) => ({ edit, inTurn: note.turn })));
    for (const { edit } of told) edits.delete(nameOf(edit));
    const thisTurn = told.length ? turn?.() : undefined;
    for (const { edit, inTurn } of told) {
      const place = runs.findIndex((run) => run.id === edit.run);
      const cameLater = first && (place - first.place || edit.seq - first.seq) > 0;
      if (cameLater || (thisTurn && thisTurn === inTurn)) edits.set(nameOf(edit), edit);
    }
    return [...edits.values()].sort((one, other) => Date.parse(one.at) - Date.parse(other.at));
  }
}

export async function loadSteps(run: Execution): Promise<void> {
  for (const step of await run.list<StoredStep>("steps")) run.journal.steps.set(step.key, step);
}

function toldIn({ journal }: Execution): Told[] {
  return [...journal.memos.values()]
    .filter(({ key }) => key.startsWith(`${OWN}told:`))
    .map(({ value }) => value as Told);
}

/** Only these edits are confirmed to the portal. */
function markDelivered(run: Execution): void {
  const edits = toldIn(run).flatMap((note) => note.edits.filter((edit) => edit.run === run.id));
  run.journal.edits = [...new Map(edits.map((edit) => [edit.seq, edit])).values()].sort((a, b) => a.seq - b.seq);
}
