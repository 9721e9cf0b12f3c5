/** Resumes a shop, and is killed between the effect and its report. */

import { writeSync } from "node:fs";
import { shops } from "./shops.js";

const { name, setup, saved } = JSON.parse(`${process.argv[2]}`);
function refund() {
  writeSync(1, "paid");
  process.kill(process.pid, "SIGKILL");
}
await shops[name as keyof typeof shops]({ ...setup, refund }, saved);
