import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { type Model, Agent as OpenAiAgent, RunState, run, tool as sdkTool, Usage } from "@openai/agents";
import { Agent, Hold } from "agentpause-client";
import { AgentPause as ForAi } from "agentpause-client/ai";
import { AgentPause as ForOpenAi } from "agentpause-client/openai-agents";
import { tool } from "ai";
import { z } from "zod";
import { api, control, decide, eventually, fresh, observedToken, proxy, runKeyed, stepsOf } from "./kit.js";
import { type Refund, type Setup, shops } from "./shops.js";

const [small, large] = [
  { order: "A", amount: 20 },
  { order: "A", amount: 180 },
];
const approve = { decision: "approve" };
const byOrder = { key: ({ order }: Refund) => `${order}:refund` };

for (const [name, shop] of Object.entries(shops)) {
  function open(replies: Setup["replies"], more: Partial<Setup> = {}) {
    const [conversation, paid] = [fresh(), [] as number[]];
    const setup = { conversation, replies, refund: ({ amount }: Refund) => `receipt ${paid.push(amount)}`, ...more };
    /** The Vercel SDK cannot pause a second time, so there a call that is still held throws its hold. */
    const talk = (saved?: string) =>
      shop(setup, saved).catch((error) =>
        saved && error instanceof Hold ? { saved, heard: undefined } : Promise.reject(error),
      );
    return { key: `conversation:${conversation}`, paid, setup, talk };
  }

  describe(name, { concurrency: 3 }, () => {
    test("an approved call runs once, though it is resumed early and twice", async () => {
      const holds: string[] = [];
      const { key, paid, talk } = open([{ a: small, b: large }], { onHold: (hold) => holds.push(hold.name) });
      const { saved } = await talk();
      assert.ok((await talk(saved)).saved);
      assert.deepEqual([paid, holds], [[20], ["PendingApproval", "PendingApproval"]]);
      await decide(key, approve);
      const heard = '["receipt 1","receipt 2"]';
      assert.deepEqual([await talk(saved), await talk(saved), paid], [{ heard }, { heard }, [20, 180]]);
    });

    test("of two held calls, one that is approved first is not left in flight", async () => {
      const { key, paid, talk } = open([{ a: large, b: { order: "B", amount: 190 } }]);
      let { saved } = await talk();
      const first = (await stepsOf(key)).find((step: { key: string }) => step.key === "a");
      await api(`/approvals/${first.approval}/decision`, approve);
      ({ saved } = await talk(saved));
      assert.deepEqual((await runKeyed(key)).in_flight, []);
      await decide(key, approve);
      assert.ok((await talk(saved)).heard);
      assert.deepEqual(paid.sort(), [180, 190]);
    });

    test("a denial reaches the model, and stands when it calls again", async () => {
      const { key, paid, talk } = open([{ a: large }, { b: large }]);
      const { saved } = await talk();
      await decide(key, { decision: "deny", reason: "It was used" });
      assert.equal((await talk(saved)).heard?.match(/A person denied it: It was used\./g)?.length, 2);
      assert.deepEqual(paid, []);
    });

    test("a steered call runs as steered, and the model is told", async () => {
      const { key, paid, talk } = open([{ a: large }]);
      const { saved } = await talk();
      await decide(key, { decision: "steer", args: { order: "A", amount: 90 } });
      assert.match(`${(await talk(saved)).heard}`, /receipt 1.*A person changed this call.*90/);
      assert.deepEqual(paid, [90]);
    });

    test("a steer that the tool does not take runs nothing", async () => {
      const { key, paid, talk } = open([{ a: large }]);
      const { saved } = await talk();
      await decide(key, { decision: "steer", args: { order: 7, amount: 90 } });
      assert.match(`${(await talk(saved)).heard}`, /failed, and had no effect/);
      assert.deepEqual(paid, []);
    });

    test("a pause holds an approved call, and an edit overtakes it", async () => {
      const { key, paid, talk } = open([{ a: large }, { b: small }]);
      const { saved } = await talk();
      await decide(key, approve);
      await control(key, "pause");
      assert.ok((await talk(saved)).saved);
      await control(key, "edit", { instruction: "Only the postage" });
      await control(key, "resume");
      assert.match(`${(await talk(saved)).heard}`, /Their instruction: Only the postage.*receipt 1/);
      assert.deepEqual(paid, [20]);
    });

    test("a kill between the effect and its report repeats nothing", async () => {
      const { key, paid, setup, talk } = open([{ a: large }], { terms: { leaseSeconds: 2 } });
      const { saved } = await talk();
      await decide(key, approve);
      const program = new URL("dying.js", import.meta.url).pathname;
      const child = spawn(process.execPath, [program, JSON.stringify({ name, setup, saved })]);
      assert.equal(await text(child.stdout), "paid");
      assert.ok((await talk(saved)).saved);
      const step = await eventually(async () => (await stepsOf(key)).find(({ state }: never) => state === "unknown"));
      assert.ok((await talk(saved)).saved);
      await control(key, "settle", { key: step.key, attempt: step.attempt, outcome: "done", result: "found" });
      assert.deepEqual([await talk(saved), paid], [{ heard: '["found"]' }, []]);
    });

    test("a tool that throws is in doubt, and the same call again goes to a person", async () => {
      let tries = 0;
      const refund = () => assert.fail(`Reset on try ${++tries}`);
      const { key, talk } = open([{ a: small }, { b: small }], { refund });
      assert.match(`${(await talk()).saved}`, /may or may not have had its effect/);
      assert.deepEqual([tries, (await stepsOf(key)).map(({ state }: never) => state)], [1, ["unknown", "waiting"]]);
    });

    test("a business key acts once, and is tried again only after a failure", async () => {
      let tries = 0;
      const refund = () => (++tries === 1 ? assert.fail("Declined") : "paid");
      const replies = [{ a: small }, { b: small }, { c: small }, { d: large }] as Setup["replies"];
      const { heard } = await open(replies, { refund, terms: { ...byOrder, failsOn: () => true } }).talk();
      assert.match(`${heard}`, /had no effect.*"paid".*already done.*happens only once/);
      assert.equal(tries, 2);
    });

    test("the tool's own needsApproval asks in the portal, and wait blocks for the answer", async () => {
      const { key, paid, talk } = open([{ a: small }], { needsApproval: true, wait: true });
      const [{ heard }] = await Promise.all([talk(), decide(key, approve)]);
      assert.deepEqual([heard, paid], ['["receipt 1"]', [20]]);
    });

    test("a conversation that was closed still answers for its old calls", async () => {
      const { key, paid, talk } = open([{ a: small }], { idleSeconds: 2 });
      await talk();
      await eventually(async () => (await api(`/runs/${(await runKeyed(key)).id}`)).status === "completed");
      assert.deepEqual([await talk(), paid], [{ heard: '["receipt 1"]' }, [20]]);
    });

    test("inside a task it is a child, which ends with the task", async () => {
      const { key, talk } = open([{ a: small }]);
      const parent = await new Agent().run(fresh(), { intent: "Talk" }, (run) => talk().then(() => run.id));
      const run = await runKeyed(key);
      assert.deepEqual([run.parent, run.status], [parent, "completed"]);
    });

    test("an outage pauses the framework", async (t) => {
      const front = Object.assign(await proxy(t), { down: true });
      const { paid, talk } = open([{ a: small }], { client: new Agent({ url: front.url, patience: 0 }) });
      const { saved } = await talk();
      assert.deepEqual(paid, []);
      front.down = false;
      assert.deepEqual([await talk(saved), paid], [{ heard: '["receipt 1"]' }, [20]]);
    });

    test("an observed agent is recorded and not held, also in an outage, unless it is paused", async (t) => {
      const front = await proxy(t);
      const client = new Agent({ url: front.url, token: observedToken, patience: 0 });
      const first = open([{ a: large }], { client });
      assert.deepEqual(await first.talk(), { heard: '["receipt 1"]' });
      assert.deepEqual(
        (await stepsOf(first.key)).map(({ state, would }: never) => [state, would]),
        [["done", "ask"]],
      );
      const failing = open([{ a: large }], { client, refund: () => assert.fail("Declined") });
      assert.doesNotMatch(`${(await failing.talk()).heard ?? "[agentpause]"}`, /\[agentpause\]/);

      await control(first.key, "pause");
      first.setup.replies = [{ b: large }];
      assert.ok((await first.talk()).saved);
      front.down = true;
      assert.ok((await first.talk()).saved);
      front.down = false;
      await open([{ a: small }], { client }).talk();
      front.down = true;
      assert.deepEqual(
        [await open([{ a: large }], { client }).talk(), first.paid],
        [{ heard: '["receipt 1"]' }, [180]],
      );
    });
  });
}

test("a call id that recurs with other arguments is a new call", async () => {
  const paid: number[] = [];
  const replies = [{ call_0: small }, { call_0: { ...small, amount: 30 } }];
  await shops.generateText({ conversation: fresh(), replies, refund: ({ amount }) => paid.push(amount) });
  assert.deepEqual(paid, [20, 30]);
});

test("a held call of an OpenAI agent that is used as a tool interrupts a streamed run, and then runs once", async () => {
  const [pause, conversation, paid] = [new ForOpenAi({ ungoverned: ["bank"] }), fresh(), [] as number[]];
  const modelFor = (name: string, args: object): Model => ({
    async getResponse({ input }) {
      const isAnswered = Array.isArray(input) && input.some(({ type }) => type === "function_call_result");
      const call = { type: "function_call", callId: name, name, arguments: JSON.stringify(args) } as const;
      const content = [{ type: "output_text" as const, text: "Done" }];
      return {
        usage: new Usage(),
        output: [isAnswered ? { type: "message", role: "assistant", status: "completed", content } : call],
      };
    },
    async *getStreamedResponse(request) {
      yield { type: "response_done", response: { id: fresh(), ...(await this.getResponse(request)) } } as never;
    },
  });
  const parameters = z.object({ amount: z.number() });
  const refund = pause.tool({
    name: "refund",
    description: "Refund",
    parameters,
    execute: ({ amount }) => paid.push(amount),
  });
  const bank = new OpenAiAgent({ name: "Bank", model: modelFor("refund", { amount: 180 }), tools: [refund] });
  const tools = [bank.asTool({ toolName: "bank", toolDescription: "The bank" })];
  const desk = new OpenAiAgent({ name: "Desk", model: modelFor("bank", { input: "Refund A" }), tools });
  async function talk(saved?: string) {
    const input = async () => (saved ? pause.resume(await RunState.fromString(desk, saved)) : "Refund A");
    const result = await pause.conversation(conversation, desk, async () => run(desk, await input(), { stream: true }));
    await result.completed;
    return result;
  }

  const saved = (await talk()).state.toString();
  assert.deepEqual([(await talk(saved)).interruptions.length, paid], [1, []]);
  await decide(`conversation:${conversation}`, approve);
  assert.deepEqual([(await talk(saved)).finalOutput, (await talk(saved)).finalOutput, paid], ["Done", "Done", [180]]);
});

test("a tool that the portal would not see is refused unless it is named", () => {
  const inBrowser = { confirm: tool({ inputSchema: z.object({}) }) };
  assert.throws(() => new ForAi(inBrowser, { conversation: "c" }), /calls of confirm/);
  assert.equal(new ForAi(inBrowser, { conversation: "c", ungoverned: ["confirm"] }).tools.confirm, inBrowser.confirm);

  const tools = [sdkTool({ name: "wire", description: "Wire", parameters: z.object({}), execute: () => "" })];
  const agent = new OpenAiAgent({ name: "Desk", handoffs: [new OpenAiAgent({ name: "Bank", tools })] });
  assert.throws(() => new ForOpenAi().conversation("c", agent, () => 1), /calls of wire/);
  assert.equal(
    new ForOpenAi({ ungoverned: ["wire"] }).conversation("c", agent, () => 1),
    1,
  );
});
