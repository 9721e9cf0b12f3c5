/** A support agent as two handlers that share nothing but a store, as they would on a serverless host. */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Agent, Denied, Hold } from "agentpause-client";
import { z } from "zod";

const agent = new Agent();

const refund = agent.tool({
  name: "refund",
  args: z.object({ order: z.string(), amount: z.number() }),
  key: ({ order }) => `${order}:refund`,
  async execute({ order, amount }, step) {
    console.log(`Paying $${amount} for ${order}`);
    return { receipt: step.idempotencyKey };
  },
  undo: { name: "reverse_refund", execute: (args, result) => console.log(`Reversing ${result.receipt}`) },
});

const support = agent.task({
  name: "support",
  input: z.object({ order: z.string() }),
  intent: ({ order }) => `Refund ${order}`,
  async execute(run, { order }) {
    const amount = await run.memo("price", async () => 180);
    try {
      const paid = await refund.outcome({ order, amount });
      return `Refunded $${paid.args.amount}`;
    } catch (error) {
      if (error instanceof Denied) return `No refund: ${error.reason}`;
      throw error;
    }
  },
});

/** Stands for a database or a key-value store. */
const tokens = {
  set: async (run: string, token: string) => writeFileSync(`${run}.token`, token),
  get: async (run: string) => (existsSync(`${run}.token`) ? readFileSync(`${run}.token`, "utf8") : undefined),
};

async function respond(running: Promise<unknown>): Promise<Response> {
  try {
    return Response.json({ result: await running });
  } catch (error) {
    if (!(error instanceof Hold)) throw error;
    await tokens.set(error.run, error.token);
    return Response.json({ held: error.name, run: error.run }, { status: 202 });
  } finally {
    await agent.flush();
  }
}

export const onTicket = (ticket: string, order: string) => respond(support({ order }, { key: ticket }));
export const onWebhook = async (run: string) => respond(agent.resume((await tokens.get(run)) ?? run));

const [command, run] = process.argv.slice(2);
if (command === "work") await agent.work();
else console.log(await (await (command === "resume" ? onWebhook(run) : onTicket("ticket-4714", "ORD-3304"))).text());
