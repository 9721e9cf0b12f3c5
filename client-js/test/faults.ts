/** The fault harness's two agents, as tests/faults/agents.py has them. Each goes on with the other's runs. */

import { randomUUID } from "node:crypto";
import { connect } from "node:net";
import { json } from "node:stream/consumers";
import { Agent, Denied, type Run, type Step, StepFailed } from "agentpause-client";

type Action = { do: string; ref: string; amount: number; account: number; actions: Action[] };
type Args = Pick<Action, "ref" | "amount" | "account"> & { note: string | null };

const [url, ledgerPort, terms] = process.argv.slice(2);
const work = JSON.parse(`${terms}`);
const shop = new Agent({ url, token: process.env.SHOP_TOKEN });
const helper = new Agent({ url, token: process.env.HELPER_TOKEN });

class TurnedAway extends Error {}

async function callLedger(tool: string, args: object, { attempt, idempotencyKey }: Step) {
  const line = connect(Number(ledgerPort), "127.0.0.1");
  const call = { tool, args, attempt, idempotency_key: idempotencyKey, pid: process.pid, client: "TypeScript" };
  line.write(`${JSON.stringify(call)}\n`);
  const receipt = await json(line);
  if (receipt === null) throw new TurnedAway();
  return receipt;
}

function define(agent: Agent, names: string[]) {
  const toolFor = (name: string) =>
    agent.tool({
      name,
      key: ({ ref }: Args) => ref,
      once: name === "bonus" ? "agent" : undefined,
      retrySafe: name === work.TOOL_THAT_HONOURS_KEYS,
      failsOn: (error) => error instanceof TurnedAway,
      leaseSeconds: work.LEASE_SECONDS,
      execute: (args: Args, step) => callLedger(name, args, step),
      undo: {
        name: work.UNDO + name,
        execute: (args, result, step) => callLedger(work.UNDO + name, { args, result }, step),
      },
    });
  return new Map(names.map((name) => [name, toolFor(name)]));
}

const shopTools = define(shop, work.SHOP_TOOLS);
const helperTools = define(helper, [...work.SHOP_TOOLS, work.HELPERS_OWN_TOOL]);

async function carryOut(run: Run, actions: Action[], tools: typeof shopTools): Promise<Record<string, string>> {
  const note = await run.memo("note", () => randomUUID());
  const beliefs: Record<string, string> = {};
  for (const { do: tool, ref, amount, account, actions: errands } of actions) {
    if (tool === "delegate") {
      Object.assign(beliefs, await errand({ actions: errands }));
    } else if (tool === "sleep") {
      const sleep = { reason: "Nothing to do yet", resumeCondition: "A second has passed", maxSeconds: 1 };
      await run.sleep("nap", { type: "predictive", safetyContact: work.OWNER, ...sleep });
    } else {
      try {
        await tools.get(tool)?.({ ref, amount, account, note: tool === "bonus" ? null : note });
        beliefs[ref] = "done";
      } catch (error) {
        // It swallows holds too, as careless code would.
        if (error instanceof Denied || error instanceof StepFailed) beliefs[ref] = error.name;
      }
    }
  }
  return beliefs;
}

shop.task({ name: "job", execute: (run, { actions }: { actions: Action[] }) => carryOut(run, actions, shopTools) });
const errand = helper.task({
  name: "errand",
  key: () => "errand",
  intent: "Run an errand",
  heartbeatSeconds: work.HEARTBEAT_SECONDS,
  execute: (run, { actions }: { actions: Action[] }) => carryOut(run, actions, helperTools),
});

await Promise.all([shop.work({ concurrency: 2 }), helper.work({ concurrency: 1 })]);
