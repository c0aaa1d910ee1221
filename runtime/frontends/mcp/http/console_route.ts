import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Host } from "../../../host/host.ts";
import type { TeamConsole, TeamConsoleOptions } from "../../console/team/team_console.ts";
import type { Exchange } from "./exchange.ts";

const CONSOLE_PATH = /^\/console([/?]|$)/;

/** Leads `/console/` to the team's console. Its code is loaded only once the policy has one. */
export class ConsoleRoute implements AsyncDisposable {
  #opened?: Promise<TeamConsole>;
  #isClosed = false;

  constructor(private readonly host: Host, private readonly options: TeamConsoleOptions) {}

  takes({ url = "" }: IncomingMessage): boolean {
    return !this.#isClosed && this.host.auth?.console !== undefined && CONSOLE_PATH.test(url);
  }

  async respond({ incoming, request }: Exchange): Promise<Response> {
    return await (await this.#open()).respond(incoming, request.signal);
  }

  upgrade(incoming: IncomingMessage, socket: Socket, head: Uint8Array): void {
    socket.on("error", () => {});
    if (!this.takes(incoming)) socket.destroy();
    else this.#open().then((opened) => opened.upgrade(incoming, socket, head), () => socket.destroy());
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await this.#opened?.then((opened) => opened[Symbol.asyncDispose](), () => {});
  }

  #open(): Promise<TeamConsole> {
    return this.#opened ??= import("../../console/team/team_console.ts")
      .then(({ openTeamConsole }) => openTeamConsole(this.host, this.options));
  }
}
