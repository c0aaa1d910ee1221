import { type Host, type HostOptions, openHost } from "../../host/host.ts";
import type { Dialogue } from "../terminal/dialogue.ts";
import { trustOffer } from "../terminal/offer_trust.ts";
import type { Previous } from "./previous_result.ts";

/** What lasts from one line of a REPL to the next. */
export class Session implements AsyncDisposable {
  readonly id = crypto.randomUUID();
  ended = false;
  /** The data of the last call that succeeded, dry runs apart. */
  previous: Previous;

  private constructor(public host: Host, readonly dialogue: Dialogue, private readonly options: HostOptions) {}

  static async open(given: HostOptions, dialogue: Dialogue): Promise<Session> {
    const offerTrust = trustOffer(() => Promise.resolve({ lines: dialogue.lines }));
    const options = { ...given, offerTrust, watch: true, notify: (line: string) => dialogue.remark(line) };
    return new Session(await openHost(options), dialogue, options);
  }

  /** The new host opens first, so that a bad folder or policy leaves the old one in use. */
  async switchWorkspace(folder: string): Promise<void> {
    const old = this.host;
    this.host = await openHost({ ...this.options, workspace: folder });
    await old[Symbol.asyncDispose]();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.host[Symbol.asyncDispose]();
  }
}
