/** What is particular to JavaScript. The conformance suite has what every client must do. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import {
  Agent,
  Busy,
  NotJson,
  OutcomeUnknown,
  Paused,
  PendingApproval,
  Refused,
  ResultNotStored,
  type Run,
  StepFailed,
  Unavailable,
  UsageError,
} from "agentpause-client";
import { z } from "zod";
import { api, control, decide, eventually, fresh, proxy, runKeyed, stepsOf, thrown } from "./kit.js";

const Refund = z.object({ order: z.string().trim(), amount: z.number(), currency: z.string().default("USD") });
const large = { order: "A", amount: 180 };

function shop(agent = new Agent()) {
  const ledger: unknown[] = [];
  const key = fresh();
  const refund = agent.tool({ name: "refund", args: Refund, execute: (args) => ledger.push(args) });
  const tool = (name: string) => agent.tool({ name, execute: (_: object) => ledger.push(name) });
  const task = <T>(execute: (run: Run) => T, declared = {}) => {
    const defined = agent.task({ name: fresh(), ...declared, execute });
    return (options = {}) => defined(undefined, { key, ...options });
  };
  return { agent, ledger, key, refund, email: tool("email"), tool, task };
}

test("a run says where it works", async () => {
  const { key, task } = shop();
  await task(() => null, { project: "/home/dev/shop", home: "/home/dev" })();
  const { project, home } = await runKeyed(key);
  assert.deepEqual([project, home], ["/home/dev/shop", "/home/dev"]);
});

test("a caught hold stops memos, children, sleeps and the end of a block", async () => {
  const { agent, ledger, key, refund, email } = shop();
  const child = agent.task({ name: "child", execute: () => email({}) });
  const block = agent.run(key, { intent: "Refund" }, async (run) => {
    const hold = await refund(large).catch((error) => error);
    const later = [
      run.memo("m", () => ledger.push("memo")),
      child(undefined, { key: "c" }),
      run.ask("Sure?"),
      run.gather([() => email({})]),
    ];
    for (const ending of await Promise.allSettled(later)) assert.equal(Object(ending).reason, hold);
    return "All is well";
  });
  await thrown(PendingApproval, block);
  assert.deepEqual([ledger, (await runKeyed(key)).status], [[], "waiting"]);
});

test("under Promise.all a hold lets the step beside it report, and stops the next", async () => {
  const { agent, ledger, key, refund, email, task } = shop();
  const slow = agent.tool({ name: "slow", execute: () => delay(700, "slept") });
  const start = task(() => Promise.all([refund(large), slow({}).then(() => email({}))]));
  await thrown(PendingApproval, start());
  assert.deepEqual(
    [ledger, (await stepsOf(key)).map(({ state }: { state: string }) => state).sort()],
    [[], ["done", "waiting"]],
  );
  await decide(key, { decision: "approve" });
  await start();
  assert.equal(ledger.length, 2);
});

test("a hold in one branch does not split a prohibited interruption in another", async () => {
  const { agent, ledger, refund, email, tool, task } = shop();
  const [credit, held] = [tool("credit"), new AbortController()];
  const debit = agent.tool({
    name: "debit",
    execute: () => eventually(async () => held.signal.aborted && ledger.push("debit")),
  });
  const transfer = async () => [await debit({}), await credit({}), await email({})];
  const prohibitedInterruptions = [{ name: "transfer", tools: [debit, credit], reason: "Money in flight" }];
  const start = task(() => Promise.all([refund(large).finally(() => held.abort()), transfer()]), {
    prohibitedInterruptions,
  });
  await thrown(PendingApproval, start());
  assert.deepEqual(ledger, ["debit", "credit"]);
});

test("an error under Promise.all fails the run, although another branch had more to do", async () => {
  const { key, email, task } = shop();
  const start = task(() =>
    Promise.all([Promise.reject(new RangeError("No")), email({ n: 1 }).then(() => email({ n: 2 }))]),
  );
  await thrown(RangeError, start());
  assert.equal((await runKeyed(key)).status, "failed");
});

test("people see what the schema puts out, and the caller cannot change it afterwards", async () => {
  const { ledger, key, refund, task } = shop();
  const args = { order: " A ", amount: 180 };
  const running = task(() => refund(args))({ wait: true });
  const [step] = await eventually(async () => ((await stepsOf(key)).length ? stepsOf(key) : undefined));
  args.amount = 9000;
  await decide(key, { decision: "approve" });
  await running;
  assert.deepEqual([step.args, ...ledger], Array(2).fill({ ...large, currency: "USD" }));
});

for (const [what, args] of Object.entries({
  "a fraction that would be rounded": '{"order": "A", "amount": 90.00000000000000000001}',
  "a whole number that the schema cannot hold": '{"order": "A", "amount": -9007199254740993}',
  "text that the schema would change": '{"order": " A", "amount": 90}',
  "a member that the schema would drop": '{"order": "A", "amount": 90, "only_if": "returned"}',
})) {
  test(`a steer to ${what} fails the step`, async () => {
    const { ledger, key, refund, task } = shop();
    const start = task(() => refund(large));
    await thrown(PendingApproval, start());
    await decide(key, `{"decision": "steer", "reason": "Less", "args": ${args}}`);
    await thrown(StepFailed, start());
    assert.deepEqual(ledger, []);
  });
}

test("what is not JSON is refused before the effect, and after it is never repeated", async () => {
  const { agent, ledger, key, email, refund } = shop();
  const odd = agent.tool({ name: "odd", execute: () => new Map([[ledger.push("odd"), 1]]) });
  const enter = () =>
    agent.run(key, { intent: "Odd" }, async () => {
      for (const to of [Number.NaN, new Set([1]), "\ud800", () => 1]) await thrown(NotJson, email({ to }));
      await thrown(UsageError, refund({ order: "A", amount: "180" as never }));
      await thrown(ResultNotStored, odd({}));
    });
  await enter();
  await enter();
  assert.deepEqual(ledger, ["odd"]);
});

test("in a block, a deploy that adds a default deep in the arguments repeats nothing", async () => {
  const { agent, ledger, key, refund } = shop();
  const enter = (to: z.ZodType) => {
    const send = agent.tool({ name: "send", args: z.object({ to }), execute: () => ledger.push("send") });
    return agent.run(key, { intent: "Send" }, async () => [await send({ to: {} }), await refund(large)]);
  };
  await thrown(PendingApproval, enter(z.object({})));
  await decide(key, { decision: "approve" });
  const deployed = z.object({ copy: z.boolean().default(false) });
  await thrown(PendingApproval, enter(deployed));
  await decide(key, { decision: "answer", answer: (await stepsOf(key))[0].key });
  assert.deepEqual(await enter(deployed), [1, 2]);
});

test("a signal ends a wait with a token, which resumes in another Agent", async () => {
  const define = ({ agent, refund, ledger } = shop()) => ({
    agent,
    ledger,
    support: agent.task({ name: "support", input: Refund, execute: (_, input) => refund(input) }),
  });
  const [first, second, key, stop] = [define(), define(), fresh(), new AbortController()];
  const running = thrown(PendingApproval, first.support(large, { key, wait: true, signal: stop.signal }));
  await eventually(async () => (await stepsOf(key))[0]);
  await delay(500);
  stop.abort();
  const { token } = await running;
  assert.ok((await runKeyed(key)).released);
  await decide(key, { decision: "approve" });
  await Promise.allSettled([second.agent.resume(token), second.agent.resume(token)]);
  assert.equal(await second.agent.resume(token), 1);
  assert.deepEqual([first.ledger.length, second.ledger.length], [0, 1]);
});

test("a signal leaves a tool that it cuts short unknown, and the run open", async () => {
  const { agent, key, task } = shop();
  const stop = new AbortController();
  const cut = agent.tool({
    name: "cut",
    failsOn: () => true,
    execute: (_: object, { signal }) => {
      stop.abort();
      signal.throwIfAborted();
    },
  });
  await thrown(OutcomeUnknown, task(() => cut({}).catch(() => "swallowed"))({ signal: stop.signal }));
  assert.equal((await stepsOf(key))[0].state, "unknown");
});

test("a signal between steps begins no more, and the run goes on later", async () => {
  const { ledger, email, task } = shop();
  const stop = new AbortController();
  const start = task(async () => [await email({ n: 1 }), stop.abort(), await email({ n: 2 }).catch(() => 0)]);
  await thrown(Busy, start({ signal: stop.signal }));
  assert.equal(ledger.length, 1);
  assert.deepEqual(await start(), [1, null, 2]);
});

test("nothing runs in an outage, and a report that meets one is sent later", async (t) => {
  const front = await proxy(t);
  const { agent, ledger, key, email, task } = shop(new Agent({ url: front.url, patience: 0 }));
  const cut = agent.tool({ name: "cut", execute: () => Object.assign(front, { down: true }) && ledger.push("cut") });
  const start = task(async () => [await cut({}), await email({})]);
  await thrown(OutcomeUnknown, start());
  await thrown(Unavailable, start());
  front.down = false;
  await agent.flush();
  assert.equal((await stepsOf(key))[0].state, "done");
  assert.deepEqual(
    [await start(), ledger],
    [
      [1, 2],
      ["cut", "email"],
    ],
  );
});

test("a subagent with its own token is paused with its parent", async () => {
  const { key, task } = shop();
  const helper = shop(new Agent({ token: process.env.HELPER_TOKEN }));
  const errand = helper.agent.task({
    name: "errand",
    key: () => "errand",
    execute: async (run) => [await run.memo("pause", () => control(key, "pause")), await helper.email({})],
  });
  const start = task(() => errand());
  const hold = await thrown(Paused, start());
  assert.deepEqual([helper.ledger, (await api(`/runs/${hold.run}`)).parent], [[], hold.resumeRun]);
  await control(key, "resume");
  assert.deepEqual(await start(), [null, 1]);
});

test("a worker that is told to stop finishes its prohibited interruption, and releases the run", async () => {
  const { agent, ledger, key, email, tool, task } = shop();
  const debit = agent.tool({
    name: "debit",
    ask: true,
    execute: () => process.emit("SIGTERM") && ledger.push("debit"),
  });
  const credit = tool("credit");
  const prohibitedInterruptions = [{ name: "transfer", tools: [debit, credit], reason: "Money in flight" }];
  const start = task(async () => [await debit({}), await credit({}), await email({})], { prohibitedInterruptions });
  await thrown(PendingApproval, start());
  await Promise.all([agent.work(), decide(key, { decision: "approve" })]);
  assert.deepEqual(
    [ledger, (await runKeyed(key)).released, process.listenerCount("SIGTERM")],
    [["debit", "credit"], true, 0],
  );
});

test("a wait outlasts an outage", async (t) => {
  const front = await proxy(t);
  const { ledger, key, refund, task } = shop(new Agent({ url: front.url, patience: 0 }));
  const running = task(() => refund(large))({ wait: true });
  await eventually(async () => front.polls > 0);
  front.down = true;
  await decide(key, { decision: "approve" });
  await eventually(async () => front.turnedAway > 0);
  front.down = false;
  assert.deepEqual([await running, ledger.length], [1, 1]);
});

test("mistakes are named, and run nothing", async () => {
  const { agent, ledger, email, task } = shop();
  assert.throws(() => new Agent({ url: "127.0.0.1:8000" }), /address is missing or malformed/);
  assert.throws(() => agent.tool({ name: "pay", execute() {}, secret: "card" } as never), /has no option secret/);
  await assert.rejects(email({}), /outside a run/);
  await assert.rejects(agent.resume("{}"), /takes a hold/);
  const outer = agent.tool({ name: "outer", readOnly: true, execute: () => email({}) });
  await assert.rejects(task(() => outer({}))(), /inside a tool/);
  assert.equal((await thrown(Refused, shop(new Agent({ token: "wrong" })).task(() => 1)())).status, 401);
  assert.deepEqual(ledger, []);
});
