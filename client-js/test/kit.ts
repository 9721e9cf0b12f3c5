/** The portal that tests/integrations/typescript/test_package.py has started, and its people. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { setTimeout as delay } from "node:timers/promises";

export const fresh = () => randomUUID();
export const { AGENTPAUSE_URL: url, OBSERVED_TOKEN: observedToken, OWNER: owner } = process.env;

/** As the owner. A body that is text goes as it is. */
// biome-ignore lint/suspicious/noExplicitAny: the portal's JSON
export async function api(path: string, body?: object | string): Promise<any> {
  const response = await fetch(`${url}/api/v1${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${process.env.OWNER_TOKEN}` },
    body: typeof body === "object" ? JSON.stringify({ reason: "Checked", ...body }) : body,
  });
  const text = await response.text();
  assert.ok(response.ok, text);
  return JSON.parse(text);
}

export async function eventually<T>(check: () => Promise<T | undefined>): Promise<T> {
  for (let tries = 0; tries < 600; tries++, await delay(50)) {
    const found = await check();
    if (found) return found;
  }
  assert.fail("It did not happen.");
}

export function runKeyed(key: string) {
  return eventually(async () => (await api("/runs")).results.find((run: { key: string }) => run.key === key));
}

export async function stepsOf(key: string) {
  return (await api(`/runs/${(await runKeyed(key)).id}/steps`)).results;
}

export async function decide(key: string, decision: object | string) {
  const path = `/approvals?status=pending&run=${(await runKeyed(key)).id}`;
  const { token } = await eventually(async () => (await api(path)).results[0]);
  await api(`/approvals/${token}/decision`, decision);
}

export async function control(key: string, verb: string, more: object = {}) {
  const { id, seq } = await runKeyed(key);
  await api(`/runs/${id}/${verb}`, verb === "resume" ? { seq } : more);
}

export async function thrown<T>(kind: new (...args: never[]) => T, promise: Promise<unknown>): Promise<T> {
  const error = await promise.then(
    (value) => assert.fail(`It returned ${JSON.stringify(value)}.`),
    (error) => error,
  );
  assert.ok(error instanceof kind, error);
  return error;
}

export async function serve(test: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A proxy for the portal, which answers 503 while it is `down`. */
export async function proxy(test: TestContext) {
  const state = { down: false, url: "", polls: 0, turnedAway: 0 };
  state.url = await serve(test, async (request, response) => {
    const body = await buffer(request);
    state.polls += Number(request.url?.includes("wait="));
    state.turnedAway += Number(state.down);
    if (state.down) return response.writeHead(503).end();
    const headers = { Authorization: `${request.headers.authorization}` };
    const answer = await fetch(`${url}${request.url}`, {
      method: request.method,
      headers,
      body: body.length ? body : null,
    });
    response.writeHead(answer.status).end(await answer.text());
  });
  return state;
}
