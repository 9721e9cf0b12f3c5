/** Strict JSON, in which no number changes: a whole number beyond 2^53 is a bigint. */

import { randomUUID } from "node:crypto";
import { NotJson } from "./errors.js";

export type Args = Record<string, unknown>;

// The portal allows 64 levels, and a request wraps a value in a few of its own.
const MAX_NESTING = 60;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MARK = randomUUID();
const hasRounded = new WeakSet<object>();

export function isObject(value: unknown): value is Args {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Node 20 does not show a reviver a number's digits, so the numbers at risk go through it as marked strings. */
export function parse(text: string): unknown {
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token[0] !== '"' && /.{16}|e/i.test(token) ? `"${MARK}${token}"` : token,
  );
  if (marked.length === text.length) return JSON.parse(text);
  return JSON.parse(marked, function (_, value) {
    if (typeof value !== "string" || !value.startsWith(MARK)) return value;
    const written = value.slice(MARK.length);
    const number = Number(written);
    if (/^-?\d+$/.test(written)) return Number.isSafeInteger(number) ? number : BigInt(written);
    if (digits(written) !== digits(String(number))) hasRounded.add(this);
    return number;
  });
}

function digits(written: string): string {
  return written.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
}

/** Whether `parse` kept every digit of every fraction in this. */
export function isExact(value: unknown): boolean {
  return typeof value !== "object" || !value || (!hasRounded.has(value) && Object.values(value).every(isExact));
}

/** Refuses what `JSON.stringify` would change in silence. Where it is `lenient`, `toJSON` counts, as a Date's does. */
export function stringify(value: unknown, lenient = false, levels = Infinity, path = "it"): string {
  const { toJSON } = Object(value);
  if (lenient && typeof toJSON === "function") value = toJSON.call(value);
  if (value === null || value === undefined) return "null";
  if (typeof value === "bigint" || typeof value === "boolean") return String(value);
  if (typeof value === "string" && value.isWellFormed()) return JSON.stringify(value);
  if (typeof value === "number" && Number.isFinite(value)) {
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
  }
  if (levels < 0) throw new NotJson(`it is nested more than ${MAX_NESTING} levels deep`);
  const inner = (member: unknown, name: unknown) => stringify(member, lenient, levels - 1, `${path}[${name}]`);
  if (Array.isArray(value)) return `[${Array.from(value, inner).join(",")}]`;
  if (isObject(value) && isPlain(value)) {
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    return `{${members.map(([name, member]) => `${stringify(name)}:${inner(member, name)}`).join(",")}}`;
  }
  if (typeof value === "string") throw new NotJson(`${path} has half of a character`);
  throw new NotJson(`${path} is ${typeof value === "number" ? value : `a ${Object(value).constructor?.name}`}`);
}

function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return !prototype || !Object.getPrototypeOf(prototype);
}

/** The value as a replay will read it, so that the first execution cannot rely on anything more. */
export function roundTrip<T>(value: T, what: string, lenient = false): T {
  try {
    return parse(stringify(value, lenient, MAX_NESTING - 1)) as T;
  } catch (error) {
    const advice = "Use plain objects, arrays, strings, numbers, bigints, booleans and null.";
    throw new NotJson(`${what} is not JSON: ${(error as Error).message}. ${advice}`);
  }
}

/** One text for equal values. It is what Python's `json.dumps` writes with sorted keys and no spaces. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (isObject(value)) {
    const names = Object.keys(value).sort((one, other) => Buffer.compare(Buffer.from(one), Buffer.from(other)));
    return `{${names.map((name) => `${canonical(name)}:${canonical(value[name])}`).join(",")}}`;
  }
  if (typeof value === "string") {
    return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  }
  if (typeof value !== "number") return String(value ?? null);
  if (Number.isInteger(value)) return String(BigInt(value));
  return Math.abs(value) < 1e-4 ? value.toExponential().replace(/e-(\d)$/, "e-0$1") : String(value);
}

export function same(left: unknown, right: unknown): boolean {
  return canonical(left) === canonical(right);
}
