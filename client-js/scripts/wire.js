// Reads the portal's OpenAPI schema, and prints the types of the part that the client uses.
import { json } from "node:stream/consumers";
import openapiTS, { astToString } from "openapi-typescript";

const ANSWERS = ["Approval", "Memo", "Problem", "Remembered", "Reported", "Run", "Signalled", "Sleep", "SleepVerdict"];
const REQUESTS = ["Checkpoint", "Claim", "Finish", "Heartbeat", "Memo", "OpenRun", "Pause", "Recheck", "Release"];
const used = new Set([...ANSWERS, "Step", "Token", "Verdict"]);
for (const name of [...REQUESTS, "Result", "Signal", "Sleep", "Step"]) used.add(`${name}Request`);

const { openapi, info, components } = await json(process.stdin);
for (const name of used) {
  for (const [, other] of JSON.stringify(components.schemas[name]).matchAll(/schemas\/(\w+)"/g)) used.add(other);
}
const schemas = Object.fromEntries([...used].sort().map((name) => [name, components.schemas[name]]));
const options = { defaultNonNullable: false, emptyObjectsUnknown: true };
const types = astToString(await openapiTS({ openapi, info, components: { schemas } }, options), {
  formatOptions: { removeComments: true },
});
process.stdout.write(`// Generated from the portal's OpenAPI schema by \`make wire-types\`.\n${types}`);
