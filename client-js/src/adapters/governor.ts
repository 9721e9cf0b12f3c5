/** An adapter's way to the portal. A framework can pause only before a tool, so a call is asked for twice. */

import { Agent } from "../agent.js";
import {
  Aborted,
  AgentPauseError,
  describe,
  Hold,
  OutcomeUnknown,
  Refused,
  ResultNotStored,
  requireKnown,
  Unavailable,
  UsageError,
} from "../errors.js";
import { place, type Runtime } from "../execution.js";
import { type Args, isObject, roundTrip, same, stringify } from "../json.js";
import { derived, fit, OWN } from "../keys.js";
import { either, now } from "../portal.js";
import { execute, Grant, report, type Step, stillHolds } from "../steps.js";
import { asGranted, failsOn, propose } from "../tools.js";
import { Trace } from "../tracing.js";
import { secondsToWait } from "../waiting.js";
import { type Answer, held, IN_DOUBT, notRun, ofEnding, ofOutcome } from "./answers.js";
import { ask, type Call } from "./asking.js";
import { Conversation } from "./conversations.js";
import { Mode } from "./observing.js";

export interface Options {
  /** Default: an Agent from AGENTPAUSE_URL and AGENTPAUSE_TOKEN. */
  client?: Agent;
  /** Block at a hold, for good or for so many seconds, before the framework pauses. */
  wait?: boolean | number;
  /** What the owner sees on the run. */
  intent?: string;
  /** The id of a run to nest under. Default: the run that the conversation is inside. */
  parent?: string;
  /** The silence after which the portal completes the run. Default: a day. */
  idleSeconds?: number;
  /** Names of what the portal cannot govern, and the agent may have all the same. */
  ungoverned?: string[];
  /** Told of each hold, or outage, that makes the framework pause. */
  onHold?: (stop: Hold | Unavailable) => void;
}

interface Claim {
  /** Nothing, for a call of an observed agent that cannot be recorded. */
  claimed?: Grant | Answer;
  /** It runs as if there were no adapter. */
  isWatched: boolean;
  stopRenewing?: () => void;
}

const IDLE_SECONDS = 24 * 3600;
const INTENT_LENGTH = 200;
// The framework may never come to the tool, as when a guardrail trips.
const KEPT_MS = 5000;
const RAISED = `${OWN}raised`;

export class Governor {
  readonly #runtime: Runtime;
  readonly #mode: Mode;
  readonly #kept = new Map<string, Claim & { trace: Trace; timer: NodeJS.Timeout; giveBack(): Promise<void> }>();

  constructor(private readonly options: Options) {
    requireKnown(options, ["client", "wait", "intent", "parent", "idleSeconds", "ungoverned", "onHold"], "An adapter");
    this.#runtime = (options.client ?? new Agent()).runtime;
    this.#mode = Mode.of(this.#runtime.portal);
  }

  requireNamed(ungoverned: string[]): void {
    const unnamed = ungoverned.filter((name) => !this.options.ungoverned?.includes(name));
    if (!unnamed.length) return;
    throw new UsageError(
      `The portal would not see the calls of ${unnamed.join(", ")}. To allow that, name it in ungoverned.`,
    );
  }

  /** Why the framework must pause, if it must. Otherwise the answer is kept for `perform`. */
  async check(call: Call): Promise<Hold | Unavailable | undefined> {
    const name = nameOf(call);
    if (this.#kept.has(name)) return;
    const trace = await Trace.begin(call.tool, call.id);
    try {
      const claim = await this.#claim(call, trace);
      const giveBack = async () => {
        clearTimeout(timer);
        this.#kept.delete(name);
        claim.stopRenewing?.();
        if (claim.claimed instanceof Grant) await report(claim.claimed, { outcome: "not_run" }).catch(() => {});
        await trace.end();
      };
      const timer = setTimeout(giveBack, KEPT_MS);
      this.#kept.set(name, { ...claim, trace, timer, giveBack });
    } catch (error) {
      await trace.around(() => Promise.reject(error)).catch(() => {});
      if (!isPause(error)) throw error;
      this.options.onHold?.(error);
      return error;
    }
  }

  /** For when the framework will not come to the calls that were checked, and the process may be about to end. */
  async giveBack(): Promise<void> {
    for (const kept of this.#kept.values()) await kept.giveBack();
  }

  /** Asks just before the effect, whatever the framework or `check` made of the call. */
  async perform(call: Call, tool: (input: unknown) => Promise<unknown>): Promise<Answer> {
    const kept = this.#kept.get(nameOf(call));
    this.#kept.delete(nameOf(call));
    clearTimeout(kept?.timer);
    const trace = kept?.trace ?? (await Trace.begin(call.tool, call.id));
    let claim: Claim | undefined = kept;
    try {
      return await trace.around(async () => {
        if (claim?.claimed instanceof Grant && !(await stillHolds(claim.claimed))) {
          claim.stopRenewing?.();
          claim = undefined;
        }
        claim ??= await this.#claim(call, trace);
        const { claimed, isWatched } = claim;
        if (claimed && !(claimed instanceof Grant)) return claimed;
        return isWatched || !claimed ? watch(claimed, () => tool(call.input)) : govern(claimed, call, tool);
      });
    } catch (error) {
      if (claim?.isWatched) throw error;
      if (error instanceof OutcomeUnknown) return IN_DOUBT;
      return isPause(error) ? held(error) : ofEnding(error);
    } finally {
      claim?.stopRenewing?.();
    }
  }

  async #claim(call: Call, trace: Trace): Promise<Claim> {
    const where = place.getStore();
    if (where && "execution" in where && where.hold) throw where.hold;
    const parent = this.options.parent ?? (where && ("execution" in where ? where.execution.id : where.run));
    const { key, once, ask } = call.terms;
    // Not where the agent's author has asked for more, or a run above this one may be enforced.
    const mayWatch = !(call.ask || ask || key || once || parent) && (await this.#mode.isOn(this.#runtime.portal));
    const claimed = mayWatch ? await this.#claimWatched(call, trace) : await this.#ask(call, trace, parent);
    if (!(claimed instanceof Grant)) return { claimed, isWatched: !claimed };
    const isWatched = mayWatch && !!this.#mode.isObserved && same(claimed.step.args, claimed.proposal.args);
    claimed.execution.setting.hurried = isWatched;
    return { claimed, isWatched, stopRenewing: claimed.execution.keepAlive() };
  }

  async #claimWatched(call: Call, trace: Trace): Promise<Grant | Answer | undefined> {
    try {
      // The framework may try a call again that has thrown.
      for (let tries = 0; !this.#mode.isPortalDown; tries++) {
        const claimed = await this.#ask(
          { ...call, id: tries ? `${call.id}@${tries}` : call.id },
          trace,
          undefined,
          true,
        );
        if (claimed instanceof Grant || !(isObject(claimed.result) && RAISED in claimed.result)) return claimed;
      }
    } catch (error) {
      // A pause stops an observed agent too, and so does revoking its token.
      if (error instanceof Hold || (error instanceof Refused && [401, 403].includes(error.status))) {
        this.#mode.stop();
        return this.#ask(call, trace);
      }
      if (!(error instanceof AgentPauseError)) throw error;
      this.#mode.missed(call.tool, error);
    }
  }

  async #ask(call: Call, trace: Trace, parent?: string, hurried = false): Promise<Grant | Answer> {
    let proposal: ReturnType<typeof propose>;
    try {
      const args = roundTrip(call.input ?? {}, "An argument", true);
      if (!isObject(args)) throw new UsageError("Its arguments must be an object.");
      const key = call.terms.key ? call.terms.key(call.input as never) : call.id;
      proposal = { ...propose(call.tool, call.terms, key, args), ask: call.ask || call.terms.ask, prompt: call.prompt };
    } catch (error) {
      if (hurried) throw error;
      return notRun(describe(error).message);
    }
    const said = [...(call.intent ?? "").replace(/[\s\0]+/g, " ").trim()]
      .slice(0, INTENT_LENGTH)
      .join("")
      .toWellFormed();
    const intent = this.options.intent || said || `The conversation ${call.conversation}`;
    const opening = { intent, parent, idle_seconds: this.options.idleSeconds ?? IDLE_SECONDS };
    const deadline = now() + (hurried ? 0 : secondsToWait(this.options.wait));
    for (;;) {
      const setting = {
        runtime: this.#runtime,
        shift: {},
        signal: either(call.signal),
        wait: deadline - now(),
        hurried,
      };
      const claimed = await ask(await Conversation.open(setting, call.conversation, opening), call, proposal, trace);
      if (claimed) return claimed;
    }
  }
}

/** An outage pauses too: an error would lose the framework's record of the calls that did run. */
function isPause(error: unknown): error is Hold | Unavailable {
  return (error instanceof Hold && !(error instanceof Aborted)) || error instanceof Unavailable;
}

function nameOf({ conversation, id, tool, input }: Call): string {
  try {
    return stringify([conversation, id, tool, input], true);
  } catch {
    return JSON.stringify([conversation, id, tool]);
  }
}

async function govern(grant: Grant, call: Call, tool: (input: unknown) => Promise<unknown>): Promise<Answer> {
  let returned: { result: unknown } | undefined;
  const prepare = async ({ args }: Step) => {
    const input = await asGranted(args, call.input, call.validate ?? (async (granted: Args) => granted));
    return async () => {
      returned = { result: await tool(input) };
      return asTheModelSeesIt(returned.result);
    };
  };
  try {
    const outcome = await execute(grant, { prepare, failsOn: failsOn(call.terms) });
    // The first result that was stored stands, also if a person settled the step while its tool ran.
    const isOwn = returned && same(outcome.result, asTheModelSeesIt(returned.result));
    return { ...ofOutcome(outcome), ...(isOwn ? returned : {}) };
  } catch (error) {
    // The framework cannot pause now, and a model that calls again would do so under a new id.
    const doubt = `${OWN}doubt:${derived(call.tool, grant.proposal.args)}`;
    if (error instanceof OutcomeUnknown) {
      const { portal, path } = grant.execution;
      await portal.deliver(`${path}/memos`, { key: fit(doubt), value: grant.step.key }, { once: true }).catch(() => {});
    }
    if (!(error instanceof ResultNotStored)) throw error;
    const { step, proposal } = grant;
    const ran = { ...step, result: null, proposed: {}, steered: !same(step.args, proposal.args) };
    return { ...ofOutcome(ran), ...returned };
  }
}

function asTheModelSeesIt(result: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(result));
  } catch {
    return result;
  }
}

/** The call runs as if there were no adapter, and is recorded if it can be. */
async function watch(grant: Grant | undefined, tool: () => Promise<unknown>): Promise<Answer> {
  if (!grant) return { ran: true, result: await tool() };
  const { step } = grant;
  const record = (result: unknown) =>
    execute(grant, { prepare: async () => () => asTheModelSeesIt(result) }).catch(() => {});
  try {
    const result = await place.run({ inside: "tool", run: step.run, step }, tool);
    await record(result);
    return { ran: true, result };
  } catch (error) {
    await record({ [RAISED]: describe(error) });
    throw error;
  }
}
