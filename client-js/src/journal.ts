/** What a run had done and remembered when an execution began. */

import { afterEdit, isDerived, OWN } from "./keys.js";
import type { Wire } from "./portal.js";

export type StoredStep = Wire["Step"];
/** A person's edit, with the memos that it has had computed again. */
export type NotedEdit = Wire["Edit"] & { redo?: string[] };

export const EDIT = `${OWN}edit:`;
export const CHILD = `${OWN}child:`;
export const CHECKPOINT = `${OWN}checkpoint:`;
export const RETRIED = `${OWN}retried:`;
export const WOKE = `${OWN}woke:`;
/** Among the steps: a question on whether a call is an earlier one. */
export const SAME_CALL = `${OWN}same-call`;

/** Whether the step has an outcome or may have had an effect, so that no edit can change it. */
export function isHistory(step: StoredStep): boolean {
  return step.state !== "waiting" && step.state !== "ready";
}

function byKey<T extends { key: string }>(records: T[]): Map<string, T> {
  return new Map(records.map((record) => [record.key, record]));
}

export class Journal {
  readonly steps: Map<string, StoredStep>;
  readonly memos: Map<string, Wire["Memo"]>;
  readonly sleeps: Map<string, Wire["Sleep"]>;
  /** The steps that are known only by their arguments, and that this execution has not come to. */
  readonly unreplayed: Set<StoredStep>;
  edits: NotedEdit[];
  hasDoubts: boolean;

  constructor(steps: StoredStep[] = [], memos: Wire["Memo"][] = [], sleeps: Wire["Sleep"][] = []) {
    this.steps = byKey(steps);
    this.memos = byKey(memos);
    this.sleeps = byKey(sleeps);
    this.unreplayed = new Set(steps.filter((step) => step.tool && isDerived(step.key)));
    this.edits = memos.filter((memo) => memo.key.startsWith(EDIT)).map((memo) => memo.value as NotedEdit);
    this.hasDoubts = steps.some((step) => step.key.startsWith(SAME_CALL));
  }

  editedSince(seq: number): boolean {
    return this.edits.some((edit) => edit.seq > seq);
  }

  /** The key, and its successors after edits. */
  namesOf(key: string): string[] {
    return [key, ...this.edits.map((edit) => afterEdit(key, edit.seq))];
  }

  /** The step that answers for this key. */
  stepFor(key: string): StoredStep | undefined {
    const versions = this.namesOf(key).flatMap((name) => this.steps.get(name) ?? []);
    return versions.find(isHistory) ?? versions.at(-1);
  }

  /** The portal's answer for a step whose story is over. */
  verdictOn(key: string): Wire["Verdict"] | undefined {
    const step = this.steps.get(key);
    if (step?.state !== "done" && step?.state !== "failed" && step?.state !== "denied") return;
    const { seq, attempt, args, instruction, result, error, undone } = step;
    return { ...step.denial, verdict: step.state, seq, attempt, args, instruction, result, error, undone };
  }

  /** Where the memo is kept, given the edits that had it computed again. */
  memoKey(key: string): string {
    const edit = this.edits.findLast(({ redo }) => redo?.includes(key));
    return edit ? afterEdit(key, edit.seq) : key;
  }

  /** The memos that nothing has been done with yet: no step has an outcome, and no child began, after them. */
  unspentMemos(): string[] {
    const memos = [...this.memos.values()];
    const acts = [...[...this.steps.values()].filter(isHistory), ...memos.filter(({ key }) => key.startsWith(CHILD))];
    const latest = acts.reduce((most, { seq }) => Math.max(most, seq), 0);
    const copies = this.edits.flatMap(({ redo = [], seq }) => redo.map((key) => afterEdit(key, seq)));
    const later = memos.filter(({ seq }) => seq > latest).map(({ key }) => key);
    return later.filter((key) => !key.startsWith(OWN) && !copies.includes(key));
  }
}
