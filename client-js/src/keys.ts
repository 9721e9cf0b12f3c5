/** The names under which the portal keeps runs, steps and memos. Every client derives the same ones. */

import { createHash } from "node:crypto";
import { UsageError } from "./errors.js";
import { canonical } from "./json.js";

const MAX_LENGTH = 255;
/** Begins the keys of the notes that the client keeps among a run's memos. */
export const OWN = "agentpause:";

/** Shortens a key that is too long for the portal, keeping it distinct. */
export function fit(key: unknown): string {
  if (typeof key !== "string" || !key) {
    throw new UsageError(`'${key}' is not a key. Pass a string that names the work, such as "ticket-4711".`);
  }
  return [...key].length <= MAX_LENGTH ? key : withDigest(key, "~", key);
}

export function derived(name: string, value: unknown): string {
  return withDigest(name, "#", value);
}

export function isDerived(key: string): boolean {
  return /#[0-9a-f]{32}$/.test(key);
}

export function afterEdit(key: string, seq: number): string {
  return fit(`${key}@edit-${seq}`);
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

function withDigest(name: string, sign: string, value: unknown): string {
  return [...name].slice(0, MAX_LENGTH - 33).join("") + sign + sha256(canonical(value)).slice(0, 32);
}
