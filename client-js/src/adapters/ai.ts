/** The adapter for the Vercel AI SDK. A hold is a tool approval request. */

import {
  asSchema,
  type ModelMessage,
  type Tool,
  type ToolApprovalResponse,
  type ToolExecutionOptions,
  type ToolSet,
} from "ai";
import { requireKnown, UsageError } from "../errors.js";
import type { Args } from "../json.js";
import { derived, fit, sha256 } from "../keys.js";
import { TERMS, type Terms } from "../tools.js";
import { asText } from "./answers.js";
import type { Call } from "./asking.js";
import { Governor, type Options } from "./governor.js";

export interface AiOptions<Tools extends ToolSet> extends Options {
  /** The same in every process that goes on with it. */
  conversation: string;
  /** Ends a `wait`, which the SDK's own `abortSignal` does not reach. */
  signal?: AbortSignal;
  /** By tool name. Tools left out are governed too. */
  terms?: { [Name in keyof Tools]?: Terms<Tools[Name] extends Tool<infer Input, infer _> ? Input : never> };
}

export class AgentPause<Tools extends ToolSet> {
  /** To give to `generateText`, `streamText` or an agent, in place of your own. */
  readonly tools: Tools;
  readonly #governor: Governor;
  readonly #conversation: string;
  readonly #signal?: AbortSignal;

  constructor(tools: Tools, { conversation, signal, terms = {}, ...options }: AiOptions<Tools>) {
    fit(conversation);
    requireKnown(terms, Object.keys(tools), "terms");
    this.#conversation = conversation;
    this.#signal = signal;
    this.#governor = new Governor(options);
    this.#governor.requireNamed(Object.keys(tools).filter((name) => !tools[name]?.execute));
    const governed = Object.entries(tools).map(([name, tool]) => [name, this.#govern(name, tool, terms[name] ?? {})]);
    this.tools = Object.fromEntries(governed);
  }

  /** The messages, with the held calls handed back to the portal. If one is still held, the SDK throws its hold. */
  resume(messages: ModelMessage[]): ModelMessage[] {
    const last = messages.findLastIndex(({ role }) => role === "assistant");
    const parts = messages.slice(Math.max(last, 0)).flatMap(partsOf);
    const content = parts.flatMap((request): ToolApprovalResponse[] => {
      if (request.type !== "tool-approval-request") return [];
      const call = parts.find((part) => part.type === "tool-call" && part.toolCallId === request.toolCallId);
      const isAnswered = parts.some(
        (part) => part.type === "tool-approval-response" && part.approvalId === request.approvalId,
      );
      const isGoverned = call?.type === "tool-call" && !call.providerExecuted && this.tools[call.toolName]?.execute;
      if (isAnswered || !isGoverned) return [];
      return [{ type: "tool-approval-response", approvalId: request.approvalId, approved: true }];
    });
    return content.length ? [...messages, { role: "tool", content }] : messages;
  }

  #govern(name: string, tool: Tool, terms: Terms<never>): Tool {
    requireKnown(terms, TERMS, `The tool ${name}`);
    const { execute, needsApproval, toModelOutput } = tool;
    if (!execute) return tool;
    const notes = new Map<string, string | undefined>();
    const validate = async (args: Args) => {
      const result = (await asSchema(tool.inputSchema).validate?.(args)) ?? { success: true, value: args };
      if (result.success) return result.value;
      throw new UsageError(
        `A person changed the arguments to ones that the tool does not take. ${result.error.message}`,
      );
    };
    const callOf = async (input: unknown, options: ToolExecutionOptions): Promise<Call> => {
      const { toolCallId: id, messages, abortSignal: signal = this.#signal } = options;
      const said = messages.filter(({ role }) => role === "user").map(textOf);
      const ask = typeof needsApproval === "function" ? await needsApproval(input, options) : !!needsApproval;
      const prompt = derived("prompt", [said.length, said.at(-1)]);
      const turn = () => sha256(JSON.stringify(messages));
      return {
        conversation: this.#conversation,
        id,
        tool: name,
        input,
        validate,
        terms,
        ask,
        intent: said[0],
        prompt,
        turn,
        signal,
      };
    };
    return {
      ...tool,
      needsApproval: async (input, options) => {
        try {
          const stop = await this.#governor.check(await callOf(input, options));
          if (!isResumed(options)) return stop !== undefined;
          // The SDK cannot pause a second time, and would take false for a denial.
          if (stop) throw stop;
          return true;
        } catch (error) {
          await this.#governor.giveBack();
          throw error;
        }
      },
      execute: async (input, options) => {
        const run = async (granted: unknown) => lastOf(execute.call(tool, granted, options));
        const answer = await this.#governor.perform(await callOf(input, options), run);
        if (!answer.ran || !("result" in answer)) throw new Error(answer.note);
        notes.set(options.toolCallId, answer.note);
        return answer.result;
      },
      // The note goes to the model alone, so that the tool's output keeps its type.
      toModelOutput: async (given) => {
        const { output, toolCallId } = given;
        const usual =
          typeof output === "string"
            ? { type: "text" as const, value: output }
            : { type: "json" as const, value: output ?? null };
        const [shown, note] = [toModelOutput ? await toModelOutput.call(tool, given) : usual, notes.get(toolCallId)];
        if (!note) return shown;
        if (shown.type === "content") return { ...shown, value: [...shown.value, { type: "text", text: note }] };
        return { type: "text", value: asText({ ran: true, result: Object(shown).value, note }) };
      },
    } as Tool;
  }
}

function partsOf({ content }: ModelMessage) {
  return typeof content === "string" ? [{ type: "text" as const, text: content }] : [...content];
}

function textOf(message: ModelMessage): string {
  return partsOf(message)
    .flatMap((part) => (part.type === "text" ? part.text : []))
    .join(" ");
}

/** Whether the SDK is going on with this call after a pause. */
function isResumed({ messages, toolCallId }: ToolExecutionOptions): boolean {
  const asked = messages
    .flatMap(partsOf)
    .findLast((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId);
  const answers = messages.slice(-1).flatMap(partsOf);
  return answers.some((part) => part.type === "tool-approval-response" && part.approvalId === Object(asked).approvalId);
}

/** A tool that streams is read to its end within the step. */
async function lastOf(output: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>);
  return last;
}
