/** What the model is told. Unless it hears that a person's word is final, it calls the tool again. */

import { Denied, type Hold, ResultNotStored, StepFailed, StepUndone, summarise } from "../errors.js";
import { stringify } from "../json.js";
import type { Wire } from "../portal.js";
import type { Outcome } from "../steps.js";

/** `ran` says that the effect happened and stands. `note` is what the model must hear besides the `result`. */
export interface Answer {
  ran: boolean;
  result?: unknown;
  note?: string;
}

const NO_RETRY = "Do not call it again, and do not seek the same effect in another way.";
const DENIERS = { person: "A person denied it", policy: "Policy denies it", system: "It was not approved" };

export const IN_DOUBT = say(false, "This call may or may not have had its effect. A person will check.", NO_RETRY);

export function ofOutcome({ result, args, steered, instruction }: Outcome<unknown>, isRepeat = false): Answer {
  const answer = say(
    true,
    isRepeat && `This was already done, so it did not run again. The result is from the first time. ${NO_RETRY}`,
    steered &&
      `A person changed this call, and it ran with these arguments instead of yours: ${stringify(args)}. ` +
        "Their decision is final. Do not call it again to make up the difference.",
    instruction && `The person's instruction: ${instruction}`,
  );
  return { ...answer, result };
}

/** Throws whatever is not the end of a step. */
export function ofEnding(ending: unknown): Answer {
  if (ending instanceof Denied) {
    const { by, reason, instruction } = ending;
    if (!instruction) return notRun(`${DENIERS[by]}: ${sentence(reason)} ${NO_RETRY}`);
    const why = `A person stopped it: ${sentence(reason)} Do not repeat this call.`;
    return notRun(`${why} Follow their instruction instead: ${instruction}`);
  }
  if (ending instanceof StepFailed) return say(false, "This call failed, and had no effect.", summarise(ending.error));
  if (ending instanceof StepUndone) return say(false, "This call ran, and a person has since had it undone.", NO_RETRY);
  if (ending instanceof ResultNotStored) return say(true, "This call ran, but its result could not be kept.", NO_RETRY);
  throw ending;
}

export function ofEdits(edits: Wire["Edit"][]): Answer {
  const said = edits.flatMap(({ reason, plan, context, instruction }) => [
    `Their reason: ${sentence(reason)}`,
    plan && `The plan is now: ${stringify(plan)}.`,
    context && `The context is now: ${stringify(context)}.`,
    instruction && `Their instruction: ${sentence(instruction)}`,
  ]);
  const advice = "Follow that from now on. Call the tool again only if the call still fits.";
  return say(false, "This call did not run. A person changed your task before it could.", ...said, advice);
}

/** For a place where the framework cannot pause. */
export function held(stop: Hold | Error): Answer {
  return notRun(`It is held: ${stop.message} Stop, and report that exactly this call must be made again later.`);
}

export function keyTaken(key: string): Answer {
  return notRun(`The action '${key}' happens only once, and was already requested with other arguments. ${NO_RETRY}`);
}

export function notRun(why: string): Answer {
  return say(false, "This call did not run.", why);
}

export function asText({ result, note }: Answer): string {
  const text =
    typeof result === "string"
      ? result
      : result != null && JSON.stringify(result, (_, part) => (typeof part === "bigint" ? `${part}` : part));
  return [text, note].filter(Boolean).join("\n\n");
}

function say(ran: boolean, ...sentences: (string | false | null | undefined)[]): Answer {
  const said = sentences.filter(Boolean).join(" ");
  return { ran, note: said ? `[agentpause] ${said}` : undefined };
}

function sentence(text: string): string {
  return text.trimEnd().replace(/(?<![.!?])$/, ".");
}
