/** Requests to the portal. Every write is safe to send again, so a request is repeated unchanged until answered. */

import { setTimeout as delay } from "node:timers/promises";
import { isRefusal, Refused, Unavailable, UsageError, warn } from "./errors.js";
import { type Args, isObject, parse, stringify } from "./json.js";
import type { components } from "./wire.js";

export type Wire = components["schemas"];
/** The portal always sends the fields that have defaults. */
export type RunRecord = Required<Omit<Wire["Run"], "history" | "step">> & Pick<Wire["Run"], "history">;
export type Page<T> = { results: T[]; next: string | null };

export interface Sending {
  signal?: AbortSignal;
  /** Send it only once. */
  once?: boolean;
  /** Send it only once, and wait only briefly. */
  hurried?: boolean;
  onResend?: () => void;
}

const TIMEOUT_SECONDS = 15;
const HURRIED_SECONDS = 2;
// A blip passes in silence. A wrong port must not, for as long as the patience lasts.
const QUIET_TRIES = 3;
const URL_ADVICE = "Set AGENTPAUSE_URL, or pass url, to the address that `agentpause serve` prints.";
const TOKEN_ADVICE = "Set AGENTPAUSE_TOKEN, or pass token, to what `agentpause token create --agent NAME` prints.";

/** Seconds, jittered so that the agents that one outage stopped do not all return at once. */
export function backoff(tries: number, most: number): number {
  return Math.min(most, 0.1 * 2 ** tries) * (0.5 + Math.random() / 2);
}

/** Ends early, and quietly, on the signal. */
export function rest(seconds: number, signal?: AbortSignal): Promise<void> {
  return delay(seconds * 1000, undefined, { signal }).catch(() => {});
}

export function now(): number {
  return performance.now() / 1000;
}

export function either(...signals: (AbortSignal | undefined)[]): AbortSignal {
  const sources = signals.filter((signal) => signal !== undefined);
  // Node holds the sources only weakly, and an `AbortSignal.timeout` that is collected never fires.
  return Object.assign(AbortSignal.any(sources), { sources });
}

export function runPath(id: string): string {
  return `/runs/${encodeURIComponent(id)}`;
}

export function portalUrl(given?: string): string {
  const url = (given ?? process.env.AGENTPAUSE_URL ?? "").trim().replace(/\/+$/, "");
  // The message does not quote it, since it may be the token, given in the wrong place.
  if (!/^https?:\/\/[^@?#]+$/i.test(url) || !URL.canParse(url) || url.endsWith("/api/v1")) {
    throw new UsageError(`The portal's address is missing or malformed. ${URL_ADVICE}`);
  }
  return url;
}

export class Portal {
  readonly url: string;
  readonly #token: string;
  /** Its signed word for the latest grant. Sent back, that shows a portal whose data has been rolled back. */
  seen?: string;
  /** Hears from each verdict whether the agent is only observed. */
  onVerdict?: (verdict: Wire["Verdict"]) => void;
  readonly #unsent = new Set<(sending: Sending) => Promise<boolean>>();
  #hasAnswered = false;

  constructor(
    url: string | undefined,
    token: string | undefined,
    private readonly patience: number,
  ) {
    this.url = portalUrl(url);
    this.#token = (token ?? process.env.AGENTPAUSE_TOKEN ?? "").trim();
    if (!/^[!-~]+$/.test(this.#token)) throw new UsageError(`The token is missing or malformed. ${TOKEN_ADVICE}`);
  }

  /** Stands for this portal and token, and gives neither away. */
  fingerprint(digest: (text: string) => string): string {
    return digest(`${this.url} ${this.#token}`);
  }

  get<T>(path: string, query: Args = {}, sending: Sending = {}): Promise<T> {
    const search = new URLSearchParams(query as Record<string, string>);
    return this.#send(`${path}?${search}`, undefined, Number(query.wait ?? 0), sending);
  }

  post<T>(path: string, body: object, sending: Sending = {}): Promise<T> {
    return this.#send(path, stringify(body), "wait" in body ? Number(body.wait) : 0, sending);
  }

  async getAll<T>(path: string, query: Args = {}, sending: Sending = {}): Promise<T[]> {
    return this.readOn(path, await this.get<Page<T>>(path, { limit: 5000, ...query }, sending), sending);
  }

  /** The results of this page of a list, and of all that follow. */
  async readOn<T>(path: string, page: Page<T>, sending: Sending): Promise<T[]> {
    const pages = [page.results];
    while (page.next) {
      // Only the link's query is used: behind a proxy its host may be wrong, and the token goes nowhere else.
      page = await this.get(path, Object.fromEntries(new URL(page.next, this.url).searchParams), sending);
      pages.push(page.results);
    }
    return pages.flat();
  }

  /** The answer, if it arrives now. If not, the request is sent again for as long as the process lives. */
  async deliver<T>(path: string, body: object, sending: Sending = {}): Promise<T | undefined> {
    try {
      return await this.post<T>(path, body, sending);
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      this.deliverLater(path, body, backoff(1, 5));
    }
  }

  deliverLater(path: string, body: object, seconds = 0): void {
    const send = async (sending: Sending) => {
      try {
        await this.post(path, body, sending);
      } catch (error) {
        if (error instanceof Unavailable) return false;
        if (!isRefusal(error, "not_granted")) warn(`The portal refused ${path}: ${error}`);
      }
      this.#unsent.delete(send);
      return true;
    };
    const schedule = (after: number, tries: number) =>
      setTimeout(async () => {
        if (this.#unsent.has(send) && !(await send({ once: true }))) schedule(backoff(tries, 5), tries + 1);
      }, after * 1000).unref();
    this.#unsent.add(send);
    schedule(seconds, 1);
  }

  async flush(): Promise<void> {
    for (const send of this.#unsent) {
      if (!(await send({}))) return warn(`The portal is not answering. ${this.#unsent.size} reports are unsent.`);
    }
  }

  async #send<T>(path: string, body: string | undefined, wait: number, sending: Sending): Promise<T> {
    const { signal, once, hurried } = sending;
    let giveUpAt: number | undefined;
    for (let tries = 0; ; tries++) {
      signal?.throwIfAborted();
      let trouble: string;
      let asked = 0;
      const timeout = new AbortController();
      const seconds = hurried ? HURRIED_SECONDS : TIMEOUT_SECONDS + wait;
      const timer = setTimeout(() => timeout.abort(new Error("timed out")), seconds * 1000);
      try {
        const response = await fetch(`${this.url}/api/v1${path}`, {
          method: body ? "POST" : "GET",
          headers: { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" },
          body,
          redirect: "manual",
          signal: either(signal, timeout.signal),
        });
        const answer = this.#read(response, await response.text());
        if (answer) return answer as T;
        trouble = `HTTP ${response.status}`;
        asked = Number(response.headers.get("Retry-After")) || 0;
      } catch (error) {
        if (error instanceof Refused || error instanceof Unavailable) throw error;
        signal?.throwIfAborted();
        trouble = Object(error).cause?.code ?? Object(error).message;
      } finally {
        clearTimeout(timer);
      }
      const problem = `The portal at ${this.url} is not answering (${trouble}).`;
      giveUpAt ??= now() + (once || hurried ? 0 : this.patience);
      const left = giveUpAt - now();
      if (left <= 0) throw new Unavailable(`${problem} It is safe to try again with the same key.`);
      if (tries === QUIET_TRIES) warn(`${problem} Trying for ${Math.round(left)} more seconds.`);
      await rest(Math.min(backoff(tries, 5) + asked, left), signal);
      sending.onResend?.();
    }
  }

  /** Nothing if it is worth sending again, as when a proxy answers while the portal restarts. */
  #read({ status, ok }: Response, text: string): object | undefined {
    let body: unknown;
    try {
      body = status === 204 ? {} : parse(text);
    } catch {}
    const { code, detail } = Object(body) as Partial<Wire["Problem"]>;
    if (code === "over_quota") throw new Unavailable(`The portal refuses this agent for now. ${detail}`);
    if (status >= 500 || status === 408 || status === 429) return;
    if (!isObject(body) || !(ok || code)) {
      if (this.#hasAnswered && status !== 413) return;
      const message = `${this.url} answered HTTP ${status}, but not as a portal does. ${URL_ADVICE}`;
      throw new Refused(message, status, "not_a_portal");
    }
    this.#hasAnswered = true;
    if (ok) return body;
    const message = status === 401 ? `The portal does not accept the token. ${TOKEN_ADVICE}` : detail;
    throw new Refused(`${message}`, status, `${code}`);
  }
}
