/** Whether the portal only observes this agent. That is remembered on disk, for a process that starts in an outage. */

import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Unavailable, warn } from "../errors.js";
import { sha256 } from "../keys.js";
import { now, type Portal, type Wire } from "../portal.js";

const LEFT_ALONE_SECONDS = 5;
// By portal and token, since a serverless handler makes its adapter anew for each request.
const modes = new Map<string, Mode>();

export class Mode {
  /** As the portal last told this process. */
  isObserved?: boolean;
  #downUntil = 0;

  private constructor(private readonly name: string) {}

  static of(portal: Portal): Mode {
    const name = `observed-${portal.fingerprint(sha256).slice(0, 16)}`;
    const mode = modes.get(name) ?? new Mode(name);
    modes.set(name, mode);
    portal.onVerdict = ({ mode: told, verdict }) => {
      // An outage must not let through what a pause has been stopping.
      mode.#hear(told === "observe" && verdict !== "paused" && verdict !== "ended");
    };
    return mode;
  }

  get isPortalDown(): boolean {
    return now() < this.#downUntil;
  }

  /** Asked once. After that, each verdict says. */
  async isOn(portal: Portal): Promise<boolean> {
    if (this.isObserved === undefined && !this.isPortalDown) {
      try {
        this.#hear((await portal.get<Wire["Token"]>("/token", {}, { hurried: true })).mode === "observe");
      } catch (error) {
        if (!(error instanceof Unavailable)) return false;
        this.#downUntil = now() + LEFT_ALONE_SECONDS;
      }
    }
    return this.isObserved ?? (process.env.AGENTPAUSE_OBSERVED === "1" || existsSync(this.#file));
  }

  /** For a hold, or a refused token. */
  stop(): void {
    this.#hear(false);
  }

  missed(tool: string, why: unknown): void {
    warn(`A call of ${tool} goes unrecorded, since its agent is only observed. ${why}`);
    if (why instanceof Unavailable) this.#downUntil = now() + LEFT_ALONE_SECONDS;
  }

  get #file(): string {
    return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "agentpause", this.name);
  }

  #hear(isObserved: boolean): void {
    if (isObserved === this.isObserved) return;
    this.isObserved = isObserved;
    try {
      if (isObserved) {
        mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
        writeFileSync(this.#file, "");
      } else rmSync(this.#file, { force: true });
    } catch {} // A serverless host's disk may be read-only.
  }
}
