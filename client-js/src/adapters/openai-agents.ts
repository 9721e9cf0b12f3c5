/** The adapter for the OpenAI Agents SDK. A hold is an interruption. */

import { AsyncLocalStorage } from "node:async_hooks";
import {
  type Agent,
  type FunctionTool,
  type RunContext,
  type RunState,
  type ToolExecuteArgument,
  type ToolInputParameters,
  type ToolOptions,
  tool,
  type UnknownContext,
} from "@openai/agents";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { requireKnown, UsageError } from "../errors.js";
import type { Args } from "../json.js";
import { fit } from "../keys.js";
import { TERMS, type Terms, validated } from "../tools.js";
import { asText, IN_DOUBT } from "./answers.js";
import type { Call } from "./asking.js";
import { Governor, type Options } from "./governor.js";

export type { Options };

// biome-ignore lint/suspicious/noExplicitAny: the SDK's own way to say "any agent"
type AnyAgent = Agent<any, any>;
type Details = { toolCall?: { callId: string }; signal?: AbortSignal; [PEEK]?: (input: unknown) => void };

/** `held` has the calls that `resume` has just found to be held. */
const conversations = new AsyncLocalStorage<Pick<Call, "conversation" | "signal"> & { held: Set<string> }>();
/** By each governed tool's `invoke`: whether a call, given as the model wrote it, is held. */
const governed = new WeakMap<object, (context: RunContext, written: string, id: string) => Promise<boolean>>();
const PEEK = Symbol("takes the arguments as the SDK has read them, in place of running the tool");

export class AgentPause {
  readonly #governor: Governor;

  constructor(options: Options = {}) {
    this.#governor = new Governor(options);
  }

  /** In place of the SDK's `tool`, which hides what a tool throws: an effect in doubt would pass for one that failed. */
  tool<Parameters extends ToolInputParameters, Context = UnknownContext>(
    options: ToolOptions<Parameters, Context>,
    terms: Terms<ToolExecuteArgument<Parameters>> = {},
  ): FunctionTool<Context, Parameters, unknown> {
    requireKnown(terms, TERMS, "A tool");
    const own = options as unknown as {
      execute: (input: unknown, context?: RunContext, details?: Details) => unknown;
      needsApproval?: boolean | ((context: unknown, input: unknown, id: string) => Promise<boolean>);
    };
    const schema = "~standard" in Object(options.parameters) ? (options.parameters as StandardSchemaV1) : undefined;
    const validate = (args: Args) => validated(schema, args, "A person's arguments");
    const callOf = async (context: unknown, input: unknown, id?: string): Promise<Call> => {
      const conversation = conversations.getStore();
      if (!conversation || !id) throw new UsageError(`${made.name} was called outside pause.conversation().`);
      const { needsApproval: wanted } = own;
      const ask = typeof wanted === "function" ? await wanted(context, input, id) : !!wanted;
      return { ...conversation, id, tool: made.name, input, validate, terms, ask, isReparsed: true };
    };
    const isHeld = async (context: unknown, input: unknown, id?: string) =>
      conversations.getStore()?.held.delete(`${id}`) ||
      !!(await this.#governor.check(await callOf(context, input, id)));
    const made: FunctionTool<Context, Parameters, unknown> = tool({
      ...options,
      name: options.name ?? own.execute.name,
      outputSchema: undefined, // A denial would not fit it.
      ...(options.timeoutMs && !terms.readOnly ? { timeoutErrorFunction: () => IN_DOUBT.note } : {}),
      needsApproval: isHeld,
      execute: async (input: unknown, context?: RunContext, details?: Details) => {
        if (details?.[PEEK]) return details[PEEK](input);
        const call = { ...(await callOf(context, input, details?.toolCall?.callId)), signal: details?.signal };
        const answer = await this.#governor.perform(call, async (granted) => own.execute(granted, context, details));
        return answer.note ? asText(answer) : answer.result;
      },
    } as ToolOptions<Parameters, Context>);
    governed.set(made.invoke, async (context, written, id) => {
      const read: unknown[] = [];
      await made.invoke(context as RunContext<Context>, written, {
        [PEEK]: (input: unknown) => read.push(input),
      } as object);
      return read.length > 0 && isHeld(context, read[0], id);
    });
    return made;
  }

  /** In place of `state.approve`: lets go on the calls that the portal has answered. The others interrupt again. */
  async resume<State extends RunState<UnknownContext, AnyAgent>>(state: State): Promise<State> {
    for (const item of state.getInterruptions()) {
      const { rawItem: call, agent } = item;
      const called = agent.tools.find(({ name }) => name === item.name);
      const isHeld = called?.type === "function" && governed.get(called.invoke);
      if (!isHeld || call.type !== "function_call") continue;
      if (await isHeld(state._context, call.arguments, call.callId)) conversations.getStore()?.held.add(call.callId);
      else state.approve(item);
    }
    return state;
  }

  /** Names the conversation around a run of this agent, or around a saved state that is run again. `signal` ends a `wait`. */
  conversation<T>(name: string, agent: AnyAgent, run: () => T, { signal }: { signal?: AbortSignal } = {}): T {
    fit(name);
    const reached = new Set([agent]);
    for (const { tools, mcpServers, handoffs } of reached) {
      const others = tools.filter((one) => !(one.type === "function" && governed.has(one.invoke)));
      this.#governor.requireNamed([...others, ...mcpServers].map((one) => one.name));
      for (const handoff of handoffs) reached.add("agent" in handoff ? handoff.agent : handoff);
    }
    return conversations.run({ conversation: name, signal, held: new Set() }, run);
  }
}
