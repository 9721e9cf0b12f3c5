/** For a service: refusing every call that the portal has not allowed. */

import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { AgentPauseError, UsageError } from "./errors.js";
import { type Args, isObject, stringify } from "./json.js";
import { sha256 } from "./keys.js";
import { portalUrl } from "./portal.js";

/** The header in which a grant travels. */
export const GRANT_HEADER = "AgentPause-Grant";
const STATUS = { missing: 401, used: 409, unavailable: 503 };
const LEEWAY_SECONDS = 5;
const TIMEOUT_MS = 5000;

type Code = keyof typeof STATUS | "invalid" | "expired" | "audience" | "tool" | "arguments" | "withdrawn";

export class GrantRefused extends AgentPauseError {
  /** For the service's answer. */
  readonly status: number;

  constructor(
    readonly code: Code,
    message: string,
  ) {
    super(message);
    this.status = STATUS[code as keyof typeof STATUS] ?? 403;
  }
}

export interface SignedGrant {
  agent: string;
  actsFor: string | null;
  run: string;
  step: string;
  attempt: string;
  tool: string;
  args: Args;
  idempotencyKey: string;
  approvedBy: string[];
  expiresAt: Date;
}

export interface VerifierOptions {
  /** Stores a step's key for good, in one atomic operation, and says whether it was new. */
  used: (key: string) => boolean | Promise<boolean>;
  /** Also ask the portal whether the step would still get `go`. */
  online?: boolean;
  /** Default: AGENTPAUSE_URL. */
  url?: string;
}

interface Claims extends Required<Pick<JWTPayload, "aud" | "sub" | "exp">> {
  acts_for: string | null;
  run: string;
  step: string;
  attempt: string;
  tool: string;
  args_sha256: string;
  idempotency_key: string;
  approved_by: string[];
}

export class Verifier {
  readonly #url: string;
  readonly #keys: ReturnType<typeof createRemoteJWKSet>;

  constructor(
    private readonly audience: string,
    private readonly options: VerifierOptions,
  ) {
    if (typeof options?.used !== "function") throw new UsageError("A Verifier needs `used`, to refuse a second use.");
    this.#url = portalUrl(options.url);
    const caching = { cacheMaxAge: 300_000, cooldownDuration: 30_000, timeoutDuration: TIMEOUT_MS };
    this.#keys = createRemoteJWKSet(new URL(`${this.#url}/.well-known/jwks.json`), caching);
  }

  /** `args` are all that the service will act on. Throws `GrantRefused` unless the grant is for just this call. */
  async verify(grant: string | null | undefined, tool: string, args: unknown): Promise<SignedGrant> {
    if (!grant) throw new GrantRefused("missing", `The call has no grant. Send it in the header ${GRANT_HEADER}.`);
    const claims = await this.#claims(grant);
    if (claims.aud !== this.audience) throw new GrantRefused("audience", "The grant is for another service.");
    if (claims.tool !== tool) throw new GrantRefused("tool", "The grant is for another tool.");
    if (!isObject(args) || digest(args) !== claims.args_sha256) {
      throw new GrantRefused("arguments", "The grant is for other arguments.");
    }
    if (this.options.online) await this.#check(grant);
    const { sub: agent, run, step, attempt, idempotency_key: idempotencyKey } = claims;
    if ((await this.options.used(idempotencyKey)) !== true) throw new GrantRefused("used", "This step has been here.");
    const people = { actsFor: claims.acts_for, approvedBy: claims.approved_by };
    return { agent, run, step, attempt, tool, args, idempotencyKey, ...people, expiresAt: new Date(claims.exp * 1000) };
  }

  async #claims(grant: string): Promise<Claims> {
    const keys: JWTVerifyGetKey = (header, token) =>
      this.#keys({ ...header, kid: String(header.kid) }, token).catch((error) => {
        throw error instanceof errors.JWKSNoMatchingKey ? error : unavailable();
      });
    const terms = { algorithms: ["EdDSA"], typ: "agentpause-grant+jwt", clockTolerance: LEEWAY_SECONDS };
    try {
      return (await jwtVerify<Claims>(grant, keys, { ...terms, requiredClaims: ["exp"] })).payload;
    } catch (error) {
      if (error instanceof GrantRefused) throw error;
      if (error instanceof errors.JWTExpired) throw new GrantRefused("expired", "The grant has expired.");
      throw new GrantRefused("invalid", "The grant is not one that this portal signed.");
    }
  }

  async #check(grant: string): Promise<void> {
    const request = { method: "POST", body: JSON.stringify({ grant }), signal: AbortSignal.timeout(TIMEOUT_MS) };
    const { stands, reason } = await fetch(`${this.#url}/api/v1/signed-grants/check`, request)
      .then(async (response) => Object(await response.json()))
      .catch(() => ({}));
    if (stands === false) throw new GrantRefused("withdrawn", `The grant no longer stands: ${reason}.`);
    if (stands !== true) throw unavailable();
  }
}

function unavailable(): GrantRefused {
  return new GrantRefused("unavailable", "The grant cannot be checked, since the portal is not answering.");
}

/** Nothing, for what the portal would not sign. */
function digest(args: Args): string | undefined {
  try {
    stringify(args);
    return sha256(canonical(args));
  } catch {}
}

/** RFC 8785. `JSON.stringify` throws at a bigint. */
function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const names = Object.keys(value).filter((name) => value[name] !== undefined);
  return `{${names.sort().map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`)}}`;
}
