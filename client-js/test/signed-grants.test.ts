import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Agent } from "agentpause-client";
import { GrantRefused, Verifier } from "agentpause-client/signed-grants";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { control, fresh, serve, thrown } from "./kit.js";

const vectors = JSON.parse(
  readFileSync(new URL("../../docs/reference/signed-grant-vectors.json", import.meta.url), "utf8"),
);

function inMemory(keys = new Set<string>()) {
  return (key: string) => !keys.has(key) && keys.add(key).has(key);
}

test("each grant of the vectors is taken, or refused with its code", async (t) => {
  const url = await serve(t, (_, response) => response.end(JSON.stringify(vectors.jwks)));
  t.mock.timers.enable({ apis: ["Date"], now: vectors.now * 1000 });
  const verifier = new Verifier(vectors.audience, { url, used: inMemory() });
  for (const { name, grant, tool, args, refused } of vectors.grants) {
    const code = await verifier.verify(grant, tool, args).then(
      () => null,
      (error) => error.code ?? error,
    );
    assert.equal(code, refused, name);
  }
});

test("arguments have the digests of the vectors", async (t) => {
  const { publicKey, privateKey } = await generateKeyPair("EdDSA");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "k" }];
  const verifier = new Verifier("payments", {
    url: await serve(t, (_, response) => response.end(JSON.stringify({ keys }))),
    used: () => true,
  });
  for (const { json, sha256 } of vectors.digests) {
    const claims = new SignJWT({ aud: "payments", tool: "refund", args_sha256: sha256 }).setExpirationTime("1m");
    const grant = await claims
      .setProtectedHeader({ alg: "EdDSA", typ: "agentpause-grant+jwt", kid: "k" })
      .sign(privateKey);
    assert.equal((await verifier.verify(grant, "refund", JSON.parse(json))).tool, "refund");
  }
});

test("without the portal's keys nothing is taken", async (t) => {
  const verifier = new Verifier("payments", {
    url: await serve(t, (_, response) => response.writeHead(503).end()),
    used: () => true,
  });
  const { grant, tool, args } = vectors.grants.find(({ refused }: never) => refused === null);
  assert.equal((await thrown(GrantRefused, verifier.verify(grant, tool, args))).status, 503);
  assert.equal((await thrown(GrantRefused, verifier.verify(undefined, tool, args))).status, 401);
});

test("a tool is handed a real grant, which is good once and not after a pause", async () => {
  const [agent, key, codes] = [new Agent(), fresh(), [] as string[]];
  const verifier = new Verifier("payments", { used: inMemory(), online: true });
  const pay = agent.tool({
    name: "pay",
    async execute(args: { amount: number }, { grant }) {
      const verify = () =>
        verifier.verify(grant, "pay", args).then(
          ({ tool }) => tool,
          (error) => error.code,
        );
      codes.push(await verify(), await verify());
      await control(key, "pause");
      codes.push(await verify());
    },
  });
  await assert.rejects(
    agent.run(key, { intent: "Pay" }, () => pay({ amount: 19.9 })),
    /paused/,
  );
  assert.deepEqual(codes, ["pay", "used", "withdrawn"]);
});
