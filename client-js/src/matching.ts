/** Matching a call to the journal, so that no edit, deploy or change of mind repeats an effect. */

import { Denied, ReplayDiverged, StepFailed } from "./errors.js";
import type { Execution } from "./execution.js";
import { isHistory, RETRIED, SAME_CALL, type StoredStep } from "./journal.js";
import { type Args, same, stringify } from "./json.js";
import { derived, fit, isDerived } from "./keys.js";
import { checkpoint } from "./memos.js";
import { rest } from "./portal.js";
import { ADVICE, type Effect, type Outcome, outcomeOf, type Proposal, perform, type Verdict } from "./steps.js";

const [CATCH_UP_TICKS, TICK_SECONDS] = [50, 0.02];
const [MOST_OFFERED, LONGEST_SHOWN] = [10, 300];

/** What a tool's schema made of a call: the arguments that it added, and those that it added or changed. */
export interface Shaping {
  defaulted: string[];
  reshaped: string[];
}

/** A step's outcome, from the journal if that has it. */
export function take(execution: Execution, call: Proposal, effect?: Effect, shaping?: Shaping, signal?: AbortSignal) {
  const taking = async (): Promise<Outcome<unknown>> => {
    const proposal = await reconcile(execution, shaping ? await asBeforeDeploy(execution, call, shaping) : call);
    const { key, retry = null } = proposal;
    const { journal, record } = execution;
    const failures = execution.failures.get(key) ?? [];
    execution.failures.set(key, failures);
    try {
      // A retry overwrites its step's failure in the portal. A note keeps it, so that a replay takes the same branch.
      const note = journal.memos.get(fit(`${RETRIED}${failures.length}:${key}`));
      if (note && !journal.editedSince(note.seq) && Object(note.value).retry === retry) {
        return outcomeOf(proposal, note.value as Verdict);
      }
      const last = fit(`${RETRIED}${failures.length - 1}:${key}`);
      if (retry && failures.length && !journal.memos.has(last)) await execution.remember(last, failures.at(-1));
      // The portal offers the run to workers until its news of a step has been asked for.
      const verdict = retry || record.undelivered.includes(key) ? undefined : journal.verdictOn(key);
      return verdict ? outcomeOf(proposal, verdict) : await perform(execution, proposal, effect, signal);
    } catch (stop) {
      const made = { key, place: failures.length, retry, attempt: Object(stop).attempt, instruction: null };
      if (stop instanceof StepFailed) failures.push({ ...made, verdict: "failed", error: stop.error });
      if (stop instanceof Denied) {
        failures.push({ ...made, verdict: "denied", by: stop.by, reason: stop.reason, instruction: stop.instruction });
      }
      throw stop;
    }
  };
  return execution.once("step", call.key, taking, Boolean(call.retry));
}

/** What to put to the portal for this call. */
export async function reconcile(execution: Execution, proposal: Proposal): Promise<Proposal> {
  const { journal } = execution;
  const step = journal.stepFor(proposal.key);
  if (!step) return flagUnreadEdit(execution, await guardAgainstRepeat(execution, proposal));
  journal.unreplayed.delete(step);
  if (isSameCall(step, proposal)) return { ...proposal, key: step.key };
  if (step.tool !== (proposal.tool ?? null) || !journal.editedSince(step.seq)) {
    throw new ReplayDiverged(`Step '${step.key}' was first proposed as a different call. ${ADVICE}`);
  }
  const latest = journal.namesOf(proposal.key).at(-1) as string;
  if (isHistory(step)) return asFirst(proposal, step);
  if (!proposal.once) return { ...proposal, key: latest };
  if (!step.approval) throw new ReplayDiverged(`An edit changed the arguments that the key '${step.key}' has fixed.`);
  // Under any other key it would no longer be once. The edit voided its approval, so a person sees it again.
  const wanted = `After the edit, the task would call ${proposal.tool} with ${stringify(proposal.args)}.`;
  await checkpoint(execution, latest, {
    next: `${wanted} Step ${step.key} keeps its first arguments unless you steer it.`,
  });
  return asFirst(proposal, step);
}

function asFirst(proposal: Proposal, { key, proposed_args, question }: StoredStep): Proposal {
  return question ? { key, question } : { ...proposal, key, args: proposed_args ?? {} };
}

function isSameCall(step: StoredStep, { question, tool, args }: Proposal): boolean {
  if (question) return same(step.question, question);
  return step.tool === tool && (same(step.proposed_args, args) || same(step.args, args));
}

/** The tool's skipped steps that fit, once the branches beside this one have had time to come to theirs. */
async function skipped({ journal }: Execution, tool: unknown, fits: (step: StoredStep) => boolean) {
  for (let ticks = 0; ; ticks++) {
    const steps = [...journal.unreplayed].filter((step) => step.tool === tool && fits(step));
    if (!steps.length || ticks === CATCH_UP_TICKS) return steps;
    await rest(TICK_SECONDS);
  }
}

/** A call known only by its arguments, made where the journal has one with others, may be that one over again. */
async function guardAgainstRepeat(execution: Execution, proposal: Proposal): Promise<Proposal> {
  const { journal } = execution;
  if (!execution.isTask || !isDerived(proposal.key)) return proposal;
  const mayDiffer = () => execution.hasFannedOut || journal.hasDoubts || journal.edits.length > 0;
  const [step] = await skipped(execution, proposal.tool, (step) => isHistory(step) || !mayDiffer());
  if (!step) return proposal;
  if (mayDiffer()) return forAPerson(proposal, `This may repeat step ${step.key}, which had other arguments.`);
  throw new ReplayDiverged(`The replay called ${step.tool} with other arguments than step '${step.key}'. ${ADVICE}`);
}

function flagUnreadEdit({ unread, record }: Execution, proposal: Proposal): Proposal {
  if (!unread.size || proposal.question || record.open_interruptions.length) return proposal;
  const why = `The task came to this step without reading the edited ${[...unread].sort().join(" and ")}.`;
  unread.clear();
  return forAPerson(proposal, why);
}

export function forAPerson(proposal: Proposal, why: string): Proposal {
  return { ...proposal, ask: true, reason: `${why} ${proposal.reason ?? ""}`.trim() };
}

/** The call as it was first made, if its tool has had other parameters. Where only a person can tell, they are asked. */
async function asBeforeDeploy(execution: Execution, proposal: Proposal, shaping: Shaping): Promise<Proposal> {
  const { journal } = execution;
  const { key, tool, args = {} } = proposal;
  const keyed = journal.steps.get(key);
  if (keyed && (keyed.tool !== tool || isSameCall(keyed, proposal) || journal.editedSince(keyed.seq))) {
    return proposal;
  }
  if (!keyed && !isDerived(key)) return proposal;

  const given = Object.keys(args).filter((name) => !shaping.defaulted.includes(name));
  const has = (step: StoredStep, name: string) => Object.hasOwn(step.proposed_args ?? {}, name);
  const canRunAs = (step: StoredStep) => given.every((name) => has(step, name));
  const onlyLacksDefaults = (step: StoredStep) =>
    canRunAs(step) && Object.entries(step.proposed_args ?? {}).every(([name, value]) => same(value, args[name]));
  const mayBe = (step: StoredStep) =>
    (isHistory(step) || canRunAs(step)) &&
    given.every(
      (name) => !has(step, name) || shaping.reshaped.includes(name) || same(step.proposed_args?.[name], args[name]),
    );

  const candidates = keyed ? [keyed] : [...journal.unreplayed].filter((step) => step.tool === tool);
  let found = candidates.find(onlyLacksDefaults);
  if (!found) {
    const isLive = (step: StoredStep) => step.state !== "failed" && step.state !== "denied";
    const doubts = keyed
      ? [keyed].filter(mayBe)
      : await skipped(execution, tool, (step) => isLive(step) && mayBe(step));
    const name = derived(SAME_CALL, keyed ? [key, args] : key);
    const question = journal.steps.get(name)?.question ?? (doubts.length ? whichCall(proposal, doubts) : undefined);
    if (!question) return proposal;
    journal.hasDoubts = true;
    found = journal.steps.get((await take(execution, { key: name, question })).result as string);
  }
  if (!found) return proposal;
  journal.unreplayed.delete(found);
  return asFirst(proposal, found);
}

function whichCall({ tool, args }: Proposal, doubts: StoredStep[]) {
  const steps = doubts.slice(0, MOST_OFFERED);
  const shown = (given?: Args | null) => [...stringify(given)].slice(0, LONGEST_SHOWN).join("");
  const lines = [
    `The agent now calls ${tool} with ${shown(args)}, and its code may have changed. Is that one of these earlier ` +
      "calls? If so, choose it, and it will not happen twice.",
    ...steps.map((step) => `${step.key} (${step.state}): ${shown(step.proposed_args)}`),
  ];
  return { prompt: lines.join("\n"), schema: { enum: [...steps.map((step) => step.key), "A new call"] } };
}
