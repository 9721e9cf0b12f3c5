/** One shop in each framework, with a scripted model. Its state is text, as between two requests. */

import { type Model, Agent as OpenAiAgent, Runner, RunState, setTracingDisabled, Usage } from "@openai/agents";
import { currentStep, type Terms } from "agentpause-client";
import { AgentPause as ForAi } from "agentpause-client/ai";
import { AgentPause as ForOpenAi, type Options } from "agentpause-client/openai-agents";
import { generateText, type ModelMessage, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

setTracingDisabled(true);
const Refund = z.object({ order: z.string(), amount: z.number() });
export type Refund = z.infer<typeof Refund>;

export interface Setup extends Options {
  conversation: string;
  /** The calls in each of the model's replies, by id. After them it says all that the tools told it. */
  replies: Record<string, Refund>[];
  refund: (args: Refund, idempotencyKey: string) => unknown;
  terms?: Terms<Refund>;
  needsApproval?: boolean;
}

/** `saved` is there while the framework is paused. */
export type Shop = (setup: Setup, saved?: string) => Promise<{ heard?: string; saved?: string }>;

function nextCalls(replies: Setup["replies"], results: number): [string, Refund][] {
  const next = replies.find((_, index) => replies.slice(0, index + 1).flatMap(Object.keys).length > results);
  return Object.entries(next ?? {});
}

function vercel(isStreamed: boolean): Shop {
  return async ({ replies, refund, terms, needsApproval, ...options }, saved) => {
    type Asked = Parameters<MockLanguageModelV3["doGenerate"]>[0];
    const reply = ({ prompt }: Asked) => {
      const results = prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
      const calls = nextCalls(replies, results.length).map(([toolCallId, args]) => ({
        type: "tool-call" as const,
        toolCallId,
        toolName: "refund",
        input: JSON.stringify(args),
      }));
      const finishReason = { unified: calls.length ? ("tool-calls" as const) : ("stop" as const), raw: undefined };
      const text = calls.length ? "" : JSON.stringify(results.map((part) => Object(part).output.value));
      return { calls, text, finishReason, usage: { inputTokens: {}, outputTokens: {} } as never };
    };
    const model = new MockLanguageModelV3({
      async doGenerate(asked) {
        const { calls, text, ...ending } = reply(asked);
        return { content: [...calls, { type: "text", text }], warnings: [], ...ending };
      },
      async doStream(asked) {
        const { calls, text: delta, ...ending } = reply(asked);
        const said = [
          { type: "text-start", id: "t" },
          { type: "text-delta", id: "t", delta },
          { type: "text-end", id: "t" },
        ] as const;
        return { stream: simulateReadableStream({ chunks: [...calls, ...said, { type: "finish", ...ending }] }) };
      },
    });
    const tools = {
      refund: tool({ inputSchema: Refund, needsApproval, execute: async (args) => refund(args, keyOfStep()) }),
    };
    const pause = new ForAi(tools, { ...options, terms: { refund: terms } });
    const messages = pause.resume(
      saved ? (JSON.parse(saved) as ModelMessage[]) : [{ role: "user", content: "Refund A" }],
    );
    const errors: unknown[] = [];
    const request = { model, tools: pause.tools, messages, stopWhen: stepCountIs(9) };
    const result = isStreamed
      ? streamText({ ...request, onError: ({ error }) => void errors.push(error) })
      : await generateText(request);
    const content = await Promise.resolve(result.content).catch((error) => Promise.reject(errors[0] ?? error));
    if (!content.some((part) => part.type === "tool-approval-request")) return { heard: await result.text };
    return { saved: JSON.stringify([...messages, ...(await result.response).messages]) };
  };
}

const openAi: Shop = async ({ conversation, replies, refund, terms, needsApproval, ...options }, saved) => {
  const model: Model = {
    async getResponse({ input }) {
      const results = typeof input === "string" ? [] : input.filter((item) => item.type === "function_call_result");
      const calls = nextCalls(replies, results.length).map(([callId, args]) => ({
        type: "function_call" as const,
        callId,
        name: "refund",
        arguments: JSON.stringify(args),
      }));
      const content = [
        { type: "output_text" as const, text: JSON.stringify(results.map(({ output }) => Object(output).text)) },
      ];
      return {
        usage: new Usage(),
        output: calls.length ? calls : [{ type: "message", role: "assistant", status: "completed", content }],
      };
    },
    getStreamedResponse() {
      throw new Error("This model does not stream.");
    },
  };
  const pause = new ForOpenAi(options);
  const execute = async (args: Refund) => refund(args, keyOfStep());
  const tools = [
    pause.tool({ name: "refund", description: "Refund", parameters: Refund, needsApproval, execute }, terms),
  ];
  const agent = new OpenAiAgent({ name: "Support", model, tools });
  const input = async () => (saved ? pause.resume(await RunState.fromString(agent, saved)) : "Refund A");
  const result = await pause.conversation(conversation, agent, async () =>
    new Runner({ tracingDisabled: true }).run(agent, await input()),
  );
  return result.interruptions.length ? { saved: result.state.toString() } : { heard: result.finalOutput };
};

function keyOfStep(): string {
  try {
    return currentStep().idempotencyKey;
  } catch {
    return "unrecorded";
  }
}

export const shops = { generateText: vercel(false), streamText: vercel(true), openAi };
