/** Tools: functions with effects, which run only when the portal says so. */

import { isDeepStrictEqual } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type Denied, requireKnown, type StepFailed, UsageError } from "./errors.js";
import { currentBranch, type Runtime } from "./execution.js";
import { type Args, isObject, roundTrip, same } from "./json.js";
import { derived, fit, isDerived } from "./keys.js";
import { take } from "./matching.js";
import { either } from "./portal.js";
import type { Outcome, Proposal, Step } from "./steps.js";

/** The terms on which a tool's calls become steps, the same for `agent.tool` and for a framework's tools. */
export interface Terms<A> {
  /** Names the action. Default: the `callId`, or else the tool and a hash of its arguments. */
  key?: (args: A) => string;
  /** One step for this key across all the agent's runs. */
  once?: "agent";
  /** The receiver honours the idempotency key, so an unknown outcome is tried again. */
  retrySafe?: boolean;
  /** It changes nothing, so any error is a failure, and it is `retrySafe`. */
  readOnly?: boolean;
  /** Ask a person whatever the policy says. */
  ask?: boolean;
  /** Whether this error means that there was certainly no effect. Any other makes the outcome unknown. */
  failsOn?: (error: unknown) => boolean;
  leaseSeconds?: number;
}

export interface ToolDefinition<In, A, T> extends Terms<A> {
  name: string;
  /** Any Standard Schema. People and policy see what it puts out. */
  args?: StandardSchemaV1<In, A>;
  /** Gets the portal's arguments, which a person may have steered. */
  execute: (args: A, step: Step) => T | Promise<T>;
  /** Reverses the tool. Its name must be among the agent's tools. */
  undo?: { name: string; execute: (args: A, result: T, step: Step) => unknown };
}

export interface CallOptions {
  key?: string;
  /** A model's name for the call, which serves as its key if the tool has none. */
  callId?: string;
  /** Shown to people as the agent's own claim. */
  reason?: string;
  /** Tries again after this failure, or this denial that was not a person's. */
  retry?: StepFailed | Denied;
  signal?: AbortSignal;
}

export interface Tool<In, A, T> {
  (args: In, options?: CallOptions): Promise<T>;
  readonly name: string;
  /** Calls the tool, and tells also whether a person steered it. */
  outcome(args: In, options?: CallOptions): Promise<Outcome<T, A>>;
}

export const TERMS = ["key", "once", "retrySafe", "readOnly", "ask", "failsOn", "leaseSeconds"];
const MOST_EARLIER_KEYS = 15;

export function propose(name: string, terms: Terms<never>, key: string, args: Args): Proposal {
  const { ask, once, retrySafe = terms.readOnly, leaseSeconds } = terms;
  return { key: fit(key), tool: name, args, ask, once, retry_safe: retrySafe, lease_seconds: leaseSeconds };
}

export function failsOn(terms: Terms<never>): (error: unknown) => boolean {
  return (error) => {
    try {
      // Only `true` counts, so that a class or an async function given by mistake leaves the outcome unknown.
      return terms.readOnly === true || terms.failsOn?.(error) === true;
    } catch {
      return false;
    }
  };
}

export async function validated<A>(schema: StandardSchemaV1<unknown, A> | undefined, value: unknown, what: string) {
  const result = (await schema?.["~standard"].validate(value)) ?? { value: value as A, issues: undefined };
  if (!result.issues) return result.value;
  const nameOf = (part: PropertyKey | StandardSchemaV1.PathSegment) => String(isObject(part) ? part.key : part);
  const faults = result.issues.map(({ path = [], message }) => [...path.map(nameOf), message].join(": "));
  throw new UsageError(`${what} do not fit the schema. ${faults.join("; ")}`);
}

/** What the tool is called with. A schema may add defaults to what was approved, and must change nothing else. */
export async function asGranted<A>(granted: Args, given: A, validate?: (args: Args) => Promise<A>): Promise<A> {
  if (!validate) return granted as A;
  if (same(granted, roundTrip(given, "An argument", true))) return given;
  const args = await validate(structuredClone(granted));
  const shown = roundTrip(args, "An argument", true) as Args;
  const changed = Object.keys(granted).filter(
    (name) => !Object.hasOwn(shown, name) || !same(granted[name], shown[name]),
  );
  if (changed.length) throw new UsageError(`The tool would not run with ${changed.join(", ")} as approved.`);
  return args;
}

export function defineTool<In, A, T>(runtime: Runtime, definition: ToolDefinition<In, A, T>): Tool<In, A, T> {
  requireKnown(definition, ["name", "args", "execute", "undo", ...TERMS], "A tool");
  const { name, args: schema, undo } = definition;
  if (!name || typeof definition.execute !== "function") throw new UsageError("A tool needs a name and execute.");
  const validate = schema && ((args: unknown) => validated(schema, args, `The arguments of ${name}`));
  const isFailure = failsOn(definition);
  if (undo) {
    if (runtime.undos.has(undo.name)) throw new UsageError(`Each undo needs a name of its own, unlike ${undo.name}.`);
    const prepare = async (step: Step) => () => undo.execute(step.args.args as A, step.args.result as T, step);
    runtime.undos.set(undo.name, { prepare, failsOn: isFailure, leaseSeconds: definition.leaseSeconds });
  }

  async function outcome(input: In, options: CallOptions = {}): Promise<Outcome<T, A>> {
    requireKnown(options, ["key", "callId", "reason", "retry", "signal"], "A call");
    const branch = currentBranch(`The tool ${name}`);
    const { execution } = branch;
    if (execution.setting.runtime !== runtime) {
      throw new UsageError(`The tool ${name} belongs to another Agent than this run. Call it in a child run.`);
    }
    // Read at once, since the caller may go on to change the object.
    const reading = validate ? validate(input ?? {}) : Promise.resolve(roundTrip(input ?? {}, "An argument") as A);
    reading.catch(() => {});
    const call = async () => {
      const given = await reading;
      const args = roundTrip(given, `An argument of ${name}`, true);
      if (!isObject(args))
        throw new UsageError(`${name} must take one object, since people need arguments with names.`);
      const { retry, reason, callId, signal } = options;
      const key =
        retry?.key ?? options.key ?? (definition.key ? definition.key(given) : (callId ?? derived(name, args)));
      const defaulted = Object.keys(args).filter((member) => Object(input)[member] === undefined);
      const reshaped = Object.keys(args).filter((member) => !isDeepStrictEqual(Object(input)[member], args[member]));
      // A step borrowed through `once` has no attempt in this run, and the portal ignores one that it does not know.
      const proposal = { ...propose(name, definition, key, args), reason, retry: retry && (retry.attempt ?? "none") };
      if (definition.once) Object.assign(proposal, beforeDefaults(proposal, defaulted));
      const prepare = async (step: Step) => {
        const granted = await asGranted(step.args, given, validate);
        return () => definition.execute(granted, step);
      };
      const effect = { prepare, failsOn: isFailure, undoTool: undo?.name };
      return take(
        execution,
        proposal,
        effect,
        { defaulted, reshaped },
        signal && either(signal, execution.setting.signal),
      );
    };
    return execution.track(branch, "step", call, name) as Promise<Outcome<T, A>>;
  }

  const tool = async (input: In, options?: CallOptions) => (await outcome(input, options)).result;
  return Object.assign(Object.defineProperty(tool, "name", { value: name }), { outcome });
}

/** Another run may have the `once` step, from before a deploy added some of these defaults. */
function beforeDefaults({ key, tool = "", args = {} }: Proposal, defaulted: string[]): Partial<Proposal> {
  const leftOut = defaulted.map((_, count) => defaulted.slice(-count - 1));
  for (let bits = 1; bits < 2 ** defaulted.length && bits < 64; bits++) {
    leftOut.push(defaulted.filter((_, index) => bits & (1 << index)));
  }
  const without = (names: string[]) =>
    Object.fromEntries(Object.entries(args).filter(([name]) => !names.includes(name)));
  const earlier = new Set(isDerived(key) ? leftOut.map((names) => derived(tool, without(names))) : []);
  return { defaulted, earlier_keys: [...earlier].slice(0, MOST_EARLIER_KEYS) };
}
