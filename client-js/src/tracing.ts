/** A span for each governed call, if the application has OpenTelemetry. Nothing of the call's arguments goes in. */

import type { Attributes, Span } from "@opentelemetry/api";
import { Denied, Hold } from "./errors.js";
import type { Execution } from "./execution.js";
import { now, type Wire } from "./portal.js";

const loading = (async () => {
  try {
    return await import("@opentelemetry/api");
  } catch {}
})();

export class Trace {
  readonly #began = now();
  #decision?: { execution: Execution; approval: string };

  private constructor(private readonly span?: Span) {}

  /** A question has no tool. */
  static async begin(tool?: string, callId?: string): Promise<Trace> {
    const call = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "gen_ai.tool.call.id": callId };
    const tracer = (await loading)?.trace.getTracer("agentpause");
    const span = tracer?.startSpan(tool ? `execute_tool ${tool}` : "ask_person", { attributes: tool ? call : {} });
    return new Trace(span?.isRecording() ? span : undefined);
  }

  get id(): string | undefined {
    return this.span?.spanContext().traceId;
  }

  hear(execution: Execution, { verdict, approval, by, mode, reason }: Wire["Verdict"]): void {
    const { id, portal, record } = execution;
    if (approval) this.#decision = { execution, approval };
    this.span?.setAttributes({
      "gen_ai.agent.name": record.agent,
      "agentpause.run": id,
      "agentpause.verdict": verdict,
      "agentpause.denied_by": by,
      // The rest of a reason could quote the arguments.
      "agentpause.rules": by === "policy" ? reason?.match(/^Denied by the rule "(.*?)" of /)?.slice(1) : undefined,
      "agentpause.mode": mode,
      "agentpause.url": `${portal.url}/admin/${approval ? `approvals/${approval}` : `runs/${id}`}/`,
      "agentpause.waited_seconds": now() - this.#began,
    });
  }

  /** Calls it with the span active, and then ends the span. */
  async around<T>(call: () => Promise<T>): Promise<T> {
    const api = await loading;
    if (!api || !this.span) return call();
    try {
      return await api.context.with(api.trace.setSpan(api.context.active(), this.span), call);
    } catch (error) {
      this.fail(error, api.SpanStatusCode.ERROR);
      throw error;
    } finally {
      await this.end();
    }
  }

  async end(): Promise<void> {
    const at = performance.now();
    this.span?.setAttributes(await this.#decided()).end(at);
  }

  /** A hold or a denial is the portal at work, and no error. A message could quote the arguments. */
  private fail(error: unknown, code: number): void {
    if (error instanceof Hold) this.span?.setAttribute("agentpause.hold", error.name);
    else if (!(error instanceof Denied)) this.span?.setStatus({ code }).setAttribute("error.type", Object(error).name);
  }

  async #decided(): Promise<Attributes> {
    if (!this.#decision) return {};
    const { execution, approval } = this.#decision;
    const asked = await execution.portal
      .get<Wire["Approval"]>(`/approvals/${approval}`, {}, { hurried: true })
      .catch(() => undefined);
    if (!asked) return {};
    const { rules, status, decided_by, requested_at, closed_at } = asked;
    const waited = closed_at && {
      "agentpause.waited_seconds": (Date.parse(closed_at) - Date.parse(requested_at)) / 1000,
    };
    const decided = { "agentpause.approval.status": status, "agentpause.decided_by": decided_by ?? undefined };
    return { "agentpause.rules": rules, ...decided, ...waited };
  }
}
