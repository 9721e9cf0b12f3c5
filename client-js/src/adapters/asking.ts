/** Putting a model's call to the portal, in whichever of the conversation's runs must answer for it. */

import { Aborted, Edited, isRefusal, ReplayDiverged } from "../errors.js";
import { type Execution, hasEnded } from "../execution.js";
import { isHistory, type StoredStep } from "../journal.js";
import { type Args, same } from "../json.js";
import { derived, fit } from "../keys.js";
import { forAPerson, reconcile } from "../matching.js";
import { claim, Grant, outcomeOf, type Proposal, type Verdict } from "../steps.js";
import type { Terms } from "../tools.js";
import type { Trace } from "../tracing.js";
import { holdOnRun, recheck, Waiter } from "../waiting.js";
import { type Answer, keyTaken, ofEdits, ofEnding, ofOutcome } from "./answers.js";
import { type Conversation, loadSteps, type RunsEdit } from "./conversations.js";

/** A model's request to use a tool, in no framework's terms. */
export interface Call {
  conversation: string;
  /** The same on every replay. Some providers use one again, for a call with other arguments. */
  id: string;
  tool: string;
  /** As the tool's schema put them out. */
  input: unknown;
  /** Puts a person's arguments through that schema. */
  validate?: (args: Args) => Promise<unknown>;
  terms: Terms<never>;
  /** The framework's own settings want a person. */
  ask: boolean;
  /** A replay goes through the schema again, so after a deploy it may look like a new call with the same id. */
  isReparsed?: boolean;
  /** What the user first asked for. */
  intent?: string;
  /** Changes when the user speaks, which ends a person's denials. */
  prompt?: string;
  /** The same for the calls of one reply, so that an edit overtakes them all. */
  turn?: () => string;
  signal?: AbortSignal;
}

/** Nothing, if the conversation has to be read again. */
export async function ask(conversation: Conversation, call: Call, proposal: Proposal, trace: Trace) {
  const mark = derived(call.tool, proposal.args);
  try {
    let { id } = call;
    let isNew = !conversation.note("first", id);
    const first = isNew ? await conversation.write("first", id, mark) : conversation.note("first", id)?.value;
    if (first !== mark) {
      id = `${id}@${mark}`;
      isNew = !conversation.note("first", id);
      if (isNew) await conversation.write("first", id, mark);
      if (!call.terms.key) proposal = { ...proposal, key: fit(id) };
      if (!call.terms.key && call.isReparsed && `${first}`.startsWith(`${call.tool}#`)) {
        proposal = forAPerson(proposal, `This may repeat the call ${call.id}, which had other arguments.`);
      }
    }
    const doubted = conversation.note("doubt", mark)?.value;
    if (doubted && doubted !== proposal.key) proposal = forAPerson(proposal, `This may repeat step ${doubted}.`);
    return await new Asking(conversation, { ...call, id }, isNew && !!call.terms.key, trace).ask(proposal);
  } catch (error) {
    if (error instanceof Edited) return;
    if (error instanceof Aborted && (await conversation.current.read()).status === "completed") return;
    throw error;
  }
}

class Asking {
  /** `mayRetry` is for a call that has not come before and has a business key, which an earlier call may have used. */
  constructor(
    private readonly conversation: Conversation,
    private readonly call: Call,
    private readonly mayRetry: boolean,
    private readonly trace: Trace,
  ) {}

  async ask(proposal: Proposal): Promise<Grant | Answer | undefined> {
    const { conversation, call } = this;
    const { current: run } = conversation;
    const told = conversation.note("told", call.id);
    if (told) return ofEdits(Object(told.value).edits);
    const earlier = conversation.closedWith(proposal.key);
    const edits = conversation.editsSince(call.id, call.turn);
    if (earlier || edits.length || run.journal.edits.length) await loadSteps(run);
    const step = run.journal.stepFor(proposal.key);
    if (earlier && !((this.mayRetry || step) && leavesKeyOpen(earlier.journal.stepFor(proposal.key)))) {
      try {
        return await this.#askIn(earlier, proposal);
      } catch (error) {
        if (!(error instanceof Aborted)) throw error; // Otherwise a person has settled it as not run.
      }
    }
    const isOver = step && isHistory(step) && !(this.mayRetry && leavesKeyOpen(step));
    return edits.length && !hasEnded(run.record) && !isOver ? this.#tell(edits, proposal) : this.#askIn(run, proposal);
  }

  async #askIn(run: Execution, proposal: Proposal): Promise<Grant | Answer | undefined> {
    // It begins this call's attempts, so that a step's outcome shows which of the calls with its key was granted.
    const signature = `${derived("call", [this.call.conversation, this.call.id]).slice(-16)}-`;
    let claimed: Grant | Verdict;
    try {
      const matched = await reconcile(run, proposal);
      claimed = await claim(run, matched, new Waiter(run), this.trace, signature);
      if (!(claimed instanceof Grant) && this.mayRetry && leavesKeyOpen(claimed)) {
        if (!same(matched.args, proposal.args)) return keyTaken(proposal.key);
        claimed = await claim(
          run,
          { ...matched, retry: claimed.attempt ?? "none" },
          new Waiter(run),
          this.trace,
          signature,
        );
      }
    } catch (error) {
      if (!(error instanceof ReplayDiverged || isRefusal(error, "key_reused"))) throw error;
      await loadSteps(run);
      const step = run.journal.stepFor(proposal.key);
      if (step?.state !== "denied" || !step.instruction) return keyTaken(proposal.key);
      // A model that follows a person's instruction comes back to the key that the instruction closed.
      const again = { ...proposal, key: fit(`${proposal.key}@again`) };
      return this.ask(forAPerson(again, `This follows the instruction: ${step.instruction}`));
    }
    if (claimed instanceof Grant) return claimed;
    try {
      return ofOutcome(outcomeOf(proposal, claimed), !claimed.attempt?.startsWith(signature));
    } catch (ending) {
      return ofEnding(ending);
    }
  }

  /** A tool's answer is the one way to the model that every framework has. */
  async #tell(edits: RunsEdit[], { key }: Proposal): Promise<Answer | undefined> {
    const { current: run } = this.conversation;
    const { status, seq } = run.record;
    if (status === "paused" || status === "dormant") {
      await new Waiter(run).poll(await holdOnRun(run, key, status), seq);
      return;
    }
    const told = await this.conversation.write("told", this.call.id, { turn: this.call.turn?.(), edits });
    if (run.record.edits.length && same(told.edits, edits)) await recheck(run, run.record);
    return ofEdits(told.edits);
  }
}

/** Whether it had no effect, and no person refused it. */
function leavesKeyOpen(ending?: StoredStep | Verdict): boolean {
  const [state, by] = ending && "verdict" in ending ? [ending.verdict, ending.by] : [ending?.state, ending?.denial?.by];
  return state === "failed" || (state === "denied" && by !== "person");
}
