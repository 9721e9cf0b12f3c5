import assert from "node:assert/strict";
import { test } from "node:test";
import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { Agent, Denied, PendingApproval } from "agentpause-client";
import { api, decide, fresh, owner, thrown } from "./kit.js";
import { shops } from "./shops.js";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer("shop");

test("a call's spans say why it waited and who decided, and hold nothing of its arguments", async () => {
  const [agent, key] = [new Agent(), fresh()];
  const execute = (_: { order: string; amount: number }) => tracer.startSpan("bank").end();
  const refund = agent.tool({ name: "refund", key: ({ order }) => order, execute });
  const enter = (key: string, amount: number) =>
    agent.run(key, { intent: "Refund" }, () => refund({ order: "ORD-3300", amount }));
  const hold = await thrown(PendingApproval, enter(key, 180));
  await decide(key, { decision: "approve" });
  await enter(key, 180);
  await thrown(Denied, enter(fresh(), 5000));

  const [held, bank, went, denied] = exporter.getFinishedSpans();
  assert.ok(held && bank && went && denied);
  const said = ({ attributes }: typeof held) =>
    ["verdict", "rules", "decided_by"].map((name) => attributes[`agentpause.${name}`]);
  assert.deepEqual([held, went, denied].map(said), [
    ["wait", ["large refund"], undefined],
    ["go", ["large refund"], owner],
    ["denied", ["too large"], undefined],
  ]);
  assert.deepEqual(
    [held.name, held.status.code, went.attributes["agentpause.url"]],
    ["execute_tool refund", 0, hold.url],
  );
  const { closed_at, requested_at } = await api(`/approvals/${hold.approval}`);
  assert.equal(went.attributes["agentpause.waited_seconds"], (Date.parse(closed_at) - Date.parse(requested_at)) / 1000);
  assert.equal(bank.parentSpanContext?.spanId, went.spanContext().spanId);
  assert.doesNotMatch(
    JSON.stringify([held, went, denied].map(({ attributes, events }) => [attributes, events])),
    /ORD-3300/,
  );
  assert.ok(JSON.stringify(await api(`/runs/${hold.run}/journal`)).includes(held.spanContext().traceId));
});

test("an adapter's call is one span", async () => {
  exporter.reset();
  await shops.openAi({ conversation: fresh(), replies: [{ a: { order: "A", amount: 20 } }], refund: () => "paid" });
  const said = exporter
    .getFinishedSpans()
    .map(({ attributes }) => [attributes["gen_ai.tool.call.id"], attributes["agentpause.verdict"]]);
  assert.deepEqual(said, [["a", "go"]]);
});
