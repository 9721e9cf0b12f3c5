/** The TypeScript client's player of the conformance suite. */

import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { Agent, Hold, type Run, type Step, type StepFailed } from "agentpause-client";
import { type Args, parse, stringify } from "../dist/json.js";

// biome-ignore lint/suspicious/noExplicitAny: the suite's data
type Data = any;

class Refusal extends Error {}
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const say = (line: object) => console.log(stringify(line));

async function effect(name: string, args: Args, step: Step) {
  say({ effect: [name, args], idempotency_key: step.idempotencyKey });
  await lines.next();
}

function define(agent: Agent, name: string, order: Data) {
  const { once, retry_safe, lease_seconds } = order.tools[name];
  const validate = (given: unknown) => ({ value: { ...order.defaults[name], ...Object(given) } as Args });
  return agent.tool({
    name,
    args: { "~standard": { version: 1, vendor: "conformance", validate } },
    once,
    retrySafe: retry_safe,
    leaseSeconds: lease_seconds,
    failsOn: (error) => error instanceof Refusal,
    async execute(args: Args, step) {
      const trouble = order.trouble[name];
      delete order.trouble[name];
      if (trouble === "fail") throw new Refusal();
      await effect(name, args, step);
      if (trouble === "die") process.kill(process.pid, "SIGKILL");
      if (trouble === "throw") throw new Error("The connection was reset.");
      if (trouble === "dawdle") await delay(3000);
      return args;
    },
    undo: { name: `undo_${name}`, execute: (args, result, step) => effect(`undo_${name}`, { args, result }, step) },
  });
}

async function play(order: Data): Promise<unknown> {
  const agent = new Agent({ url: order.url, token: order.agent_token });
  const tools = Object.fromEntries(Object.keys(order.tools).map((name) => [name, define(agent, name, order)]));

  async function follow(run: Run, program: Data[]): Promise<unknown[]> {
    const values: unknown[] = [];
    let caught: StepFailed | undefined;
    for (const line of program) {
      try {
        values.push(await obey(run, line, values.at(-1), caught));
      } catch (error) {
        if (!line.catch) throw error;
        caught = error as StepFailed;
        values.push(caught.name);
      }
    }
    return values;
  }

  async function obey(run: Run, line: Data, last: unknown, caught?: StepFailed): Promise<unknown> {
    if (line.call) {
      const filled = (value: unknown) => (value === "$varies" ? order.varies : value === "$last" ? last : value);
      const args = Object.fromEntries(Object.entries(line.args).map(([name, value]) => [name, filled(value)]));
      return tools[line.call]?.(args, { key: line.key, retry: line.retry && caught });
    }
    if (line.memo) return run.memo(line.memo, () => order.varies);
    if (line.ask) return run.ask(line.ask, { schema: line.schema });
    if (line.checkpoint) return run.checkpoint(line.checkpoint, { next: line.next });
    if (line.instructions) return run.instructions;
    if (line.child) return child(undefined, { key: line.child });
    if (line.gather) return run.gather(line.gather.map((program: Data[]) => () => follow(run, program)));
    const terms = { type: "predictive", reason: "Night", resumeCondition: "A reply", maxSeconds: 600 } as const;
    const woke = await run.sleep(line.sleep, { ...terms, signal: line.signal, safetyContact: order.owner });
    return [woke.wokenBy, woke.data];
  }

  const { credential, prohibited_interruption: together } = order;
  if (credential) agent.credential(credential, () => !order.trouble[credential]);
  const main = agent.task({
    name: "main",
    credentials: credential && [credential],
    prohibitedInterruptions: together && [{ name: "together", tools: together, reason: "In flight" }],
    execute: (run) => follow(run, order.task),
  });
  const child = agent.task({ name: "child", execute: (run) => follow(run, order.child) });

  if (order.do === "start") return main(undefined, { key: order.run, wait: order.wait });
  if (order.do === "resume") return agent.resume(order.token);
  if (order.do === "signal") return agent.signal(JSON.parse(order.token).run, order.name, order.data);
  return agent.work({ concurrency: 1, signal: AbortSignal.timeout(order.seconds * 1000) });
}

for await (const text of lines) {
  try {
    say({ returns: await play(parse(text)) });
  } catch (error) {
    const { name, message } = error as Error;
    say({ ends: name, message, token: error instanceof Hold ? error.token : undefined });
  }
}
