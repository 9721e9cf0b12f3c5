/** An agent's way to the portal: its tools, tasks and credentials. */

import { randomUUID } from "node:crypto";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { Hold, ReplayDiverged, requireKnown, UsageError } from "./errors.js";
import { hasEnded, place, type Runtime, type Setting, type Shift } from "./execution.js";
import { type Args, roundTrip } from "./json.js";
import { derived, fit } from "./keys.js";
import { type Body, execute, start } from "./lifecycle.js";
import { either, Portal, type RunRecord, runPath, type Wire } from "./portal.js";
import { Run } from "./run.js";
import { defineTool, type Tool, type ToolDefinition, validated } from "./tools.js";
import { type WorkOptions, work } from "./worker.js";

export interface AgentOptions {
  /** Default: AGENTPAUSE_URL. */
  url?: string;
  /** Default: AGENTPAUSE_TOKEN. */
  token?: string;
  /** Seconds for which a request is sent again. Default: 30. */
  patience?: number;
}

export interface RunOptions {
  /** Block at each hold, for good or for so many seconds, instead of throwing it. */
  wait?: boolean | number;
  /** Lets go of the run, which stays open: a hold is thrown, once the tools under way have reported. */
  signal?: AbortSignal;
}

type Named = string | { name: string };

/** What a run says of itself when it opens. */
export interface Declaration {
  plan?: unknown[];
  context?: Args;
  /** Narrows the agent's tools. */
  tools?: Named[];
  credentials?: string[];
  pausePoints?: Named[];
  /** Each has tools, in order, that a pause or an abort must not cut in two. */
  prohibitedInterruptions?: { name: string; tools: Named[]; reason: string; maxSeconds?: number }[];
  heartbeatSeconds?: number;
  /** The directory that it works in, and what `~` stands for. Rules about paths use them. */
  project?: string;
  home?: string;
}

export interface TaskDefinition<In, Input, T> extends Declaration {
  /** What workers claim by. */
  name: string;
  /** Any Standard Schema. What goes into it is stored, and must be JSON. */
  input?: StandardSchemaV1<In, Input>;
  intent?: string | ((input: Input) => string);
  key?: (input: Input) => string;
  /** Replayed from the top on every resume. */
  execute: (run: Run, input: Input) => T | Promise<T>;
}

/** Opens the run with this key, or goes on with it, and returns its result. Inside a run, it is a child. */
export type Task<In, T> = (input: In, options?: RunOptions & { key?: string }) => Promise<T>;

const DECLARED = [
  "intent",
  "plan",
  "context",
  "tools",
  "credentials",
  "pausePoints",
  "prohibitedInterruptions",
  "heartbeatSeconds",
  "project",
  "home",
];

export class Agent {
  /** @internal */
  readonly runtime: Runtime;
  readonly #tasks = new Map<string, Body>();

  constructor(options: AgentOptions = {}) {
    requireKnown(options, ["url", "token", "patience"], "An Agent");
    const portal = new Portal(options.url, options.token, options.patience ?? 30);
    this.runtime = { portal, credentials: new Map(), undos: new Map() };
  }

  /** Makes each call of a function a step, which the portal must grant and which a replay does not repeat. */
  tool<A extends object, T, In = A>(definition: ToolDefinition<In, A, T>): Tool<In, A, T> {
    return defineTool(this.runtime, definition);
  }

  /** Defines a function that any process can replay, because the portal has its name and input. */
  task<Input = void, T = void, In = Input>(definition: TaskDefinition<In, Input, T>): Task<In, T> {
    requireKnown(definition, ["name", "input", "key", "execute", ...DECLARED], "A task");
    const { name, intent = name } = definition;
    if (!name || this.#tasks.has(name)) throw new UsageError(`Each task needs a name of its own, unlike '${name}'.`);
    const read = (input: unknown) => validated(definition.input, structuredClone(input), `The arguments of ${name}`);
    const body: Body = async (execution) => {
      const input = await read(execution.record.input ?? {}).catch((error) => {
        execution.divergence = new ReplayDiverged(`The task no longer takes its first input. ${error.message}`);
        throw execution.divergence;
      });
      return definition.execute(new Run(execution), input);
    };
    this.#tasks.set(name, body);
    return async (given, options = {}) => {
      requireKnown(options, ["key", "wait", "signal"], "A task's start");
      const stored = roundTrip(given ?? {}, `The input of ${name}`);
      const input = await read(stored);
      const declared = this.#declare(typeof intent === "string" ? intent : intent(input), definition);
      const key = options.key ?? (definition.key && fit(definition.key(input)));
      return start(this.#setting(options), key, { ...declared, task: name, input: stored }, body) as Promise<T>;
    };
  }

  /** A block: a run with no task. After a hold, enter it again with the same key. */
  async run<T>(key: string, options: Declaration & RunOptions & { intent: string }, block: (run: Run) => T) {
    requireKnown(options, ["wait", "signal", ...DECLARED], "A run");
    const body: Body = async (execution) => block(new Run(execution));
    return (await start(this.#setting(options), fit(key), this.#declare(options.intent, options), body)) as Awaited<T>;
  }

  /** Registers the function that says, after each hold, whether this credential still works. */
  credential(name: string, check: (signal: AbortSignal) => boolean | Promise<boolean>): void {
    this.runtime.credentials.set(name, check);
  }

  /** Replays a run's task, given a hold, its `token` or the run's id, and returns the result. */
  async resume(held: Hold | string, options: RunOptions = {}): Promise<unknown> {
    const { portal } = this.runtime;
    const { resume_run: id, seen } = readToken(held instanceof Hold ? held.token : held);
    portal.seen ??= seen;
    const record = await portal.get<RunRecord>(runPath(id), { history: true }, { signal: options.signal });
    return this.#resume(record, this.#setting(options, { savedMark: seen }));
  }

  /** Ends the run's sleep that waits for this name. False if none does yet: the next one then ends at once. */
  async signal(run: string, name: string, data?: unknown, options: { key?: string; signal?: AbortSignal } = {}) {
    const sent = { name, data: roundTrip(data, "The signal's data") };
    const where = place.getStore();
    // Each signal ends one sleep, so code that may run again must come to the same key.
    const key =
      options.key ?? (where ? "step" in where && derived(`${where.step?.idempotencyKey}`, sent) : randomUUID());
    if (!key) throw new UsageError("Every replay would send the signal anew. Send it from a tool, or pass a key.");
    const body: Wire["SignalRequest"] = { ...sent, key: fit(key) };
    const { portal } = this.runtime;
    return (await portal.post<Wire["Signalled"]>(`${runPath(run)}/signals`, body, { signal: options.signal })).used;
  }

  /** Resumes this agent's runs as they become able to move, and carries out undos, until it is stopped. */
  async work(options: WorkOptions = {}): Promise<void> {
    if (!this.#tasks.size) throw new UsageError("This Agent has no tasks to work on. Define them first.");
    const resume = async (record: RunRecord, shift: Shift) => this.#resume(record, this.#setting({}, shift));
    return work(this.runtime.portal, [...this.#tasks.keys()], resume, options);
  }

  /** Sends the reports that an outage held back. Await it before a short-lived process ends. */
  flush(): Promise<void> {
    return this.runtime.portal.flush();
  }

  #resume(record: RunRecord, setting: Setting): Promise<unknown> {
    const body = this.#tasks.get(record.task ?? "");
    if (body || hasEnded(record) || record.undo_queue.length) return execute(setting, record, body);
    if (record.task) throw new UsageError(`This Agent has no task named '${record.task}'. Define it before resuming.`);
    throw new UsageError(`The run has no task to replay. Enter agent.run('${record.key}') again.`);
  }

  #setting({ wait, signal }: RunOptions, shift: Shift = {}): Setting {
    return { runtime: this.runtime, shift, wait, signal: either(signal) };
  }

  #declare(intent: string, declared: Declaration): Omit<Wire["OpenRunRequest"], "key"> {
    const { plan, context, credentials, project, home } = declared;
    const unchecked = credentials?.find((name) => !this.runtime.credentials.has(name));
    if (unchecked) throw new UsageError(`The credential '${unchecked}' has no check. Add one with agent.credential().`);
    const nameOf = (tool: Named) => (typeof tool === "string" ? tool : tool.name);
    const interruptions = declared.prohibitedInterruptions?.map(({ tools, maxSeconds, ...others }) => ({
      ...others,
      tools: tools.map(nameOf),
      max_seconds: maxSeconds,
    }));
    return {
      ...roundTrip({ intent, plan, context, credentials, project, home }, "What the run declares"),
      tools: declared.tools?.map(nameOf),
      pause_points: declared.pausePoints?.map(nameOf),
      prohibited_interruptions: interruptions,
      heartbeat_seconds: declared.heartbeatSeconds,
    };
  }
}

function readToken(token: string): { resume_run: string; seen?: string } {
  try {
    const read = token.trim().startsWith("{") ? JSON.parse(token.trim()) : { resume_run: token.trim() };
    if (/^[\w-]+$/.test(read.resume_run ?? "")) return read;
  } catch {}
  throw new UsageError("resume() takes a hold, its token or a run's id.");
}
