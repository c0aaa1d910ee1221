// The console that `mcp --http` serves at /console/. All that a sign-in needs is in the store, so any replica can take
// any of its requests.
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { join } from "node:path";
import * as z from "npm:zod@4.6.7";
import project from "../../../../deno.json" with { type: "json" };
import { type TeamPages, teamPages } from "../../../approvals/approvers.ts";
import { messageOf } from "../../../core/result.ts";
import type { Host, HostOptions } from "../../../host/host.ts";
import { consoleUrlOf } from "../../../policy/auth.ts";
import { homeFolders } from "../../../state/home.ts";
import type { Presence } from "../../../state/store.ts";
import { ActivityIndex } from "../activity_index.ts";
import type { Events } from "../events.ts";
import { responseTo, type Site, upgrade } from "../http.ts";
import { forbidden, type Handlers, isoTime, RouteError, taking } from "../route.ts";
import { OWNER, type Viewer } from "../viewer.ts";
import { openViews } from "../views.ts";
import { consoleAuthOf, Members } from "./members.ts";
import { ServedWorkspaces } from "./served_workspaces.ts";

export interface TeamConsoleOptions extends Pick<HostOptions, "home" | "wall"> {
  report(line: string): void;
  onRefusal(address: string, reason: string): void;
  /** Called when a person has made no call from the console for a long time. */
  onIdle(principal: string): void;
}

export interface TeamConsole extends AsyncDisposable {
  respond(incoming: IncomingMessage, signal: AbortSignal): Promise<Response>;
  upgrade(incoming: IncomingMessage, socket: Socket, head: Uint8Array): void;
}

export function openTeamConsole(host: Host, options: TeamConsoleOptions): TeamConsole {
  const { report, wall, onIdle, onRefusal } = options;
  const home = homeFolders(options.home);
  const stack = new AsyncDisposableStack();
  const members = new Members(host, report);
  const pages = stack.use(new OpenPages(host, report));
  const { events, handlers } = stack.use(openViews({
    store: host.store,
    home,
    wall,
    activity: new ActivityIndex(join(home.state, "audit")),
    workspaces: stack.use(new ServedWorkspaces(host, onIdle)),
    notify: report,
    onViewersChange: (viewers) => pages.publish(viewers),
  }));
  const site: Site = {
    events,
    handlers: { ...handlers, ...sessionHandlers(members, events, onRefusal) },
    admit: (token) => members.admit(token),
    urlOf: (incoming) => ownUrl(host, incoming),
  };
  return {
    respond(incoming, signal) {
      // The page's addresses are relative, since a proxy may put it under a longer path.
      const isBare = /^\/console(\?|$)/.test(incoming.url ?? "");
      if (isBare) return Promise.resolve(new Response(null, { status: 308, headers: { location: "console/" } }));
      return responseTo(incoming, signal, site);
    },
    upgrade: (incoming, socket, head) => upgrade(incoming, socket, head, site),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

/** A proxy may change the scheme, the host and the port, so the Origin is compared with the policy's public address. */
async function ownUrl(host: Host, { url = "", headers: { origin } }: IncomingMessage): Promise<URL> {
  const own = new URL(consoleUrlOf(await consoleAuthOf(host)));
  if (origin !== undefined && origin !== own.origin) throw forbidden(`The console works only at ${own.href}.`);
  return new URL(own.origin + url.slice("/console".length));
}

function sessionHandlers(
  members: Members,
  events: Events,
  onRefusal: TeamConsoleOptions["onRefusal"],
): Handlers<"session"> {
  return {
    "POST /api/session/start": () => members.begin(),
    "POST /api/session": taking({ code: z.string(), verifier: z.string() }, async (grant, { address }) => {
      try {
        return { token: await members.finish(grant) };
      } catch (error) {
        if (error instanceof RouteError && error.code === "UNAUTHORIZED") onRefusal(address, error.message);
        throw error;
      }
    }),
    "GET /api/session": (_, { viewer }) => {
      if (viewer === OWNER) throw new Error("A team's console has no owner.");
      const { principal, person: { name }, featureName: feature, isApprover, expires, workspaces } = viewer;
      const member = { principal, name, feature, isApprover, expires: isoTime(expires) };
      return { version: project.version, workspace: workspaces[0], member };
    },
    "POST /api/session/end": async (_, { token }) => {
      await members.end(token);
      events.closeSocketsOf(token);
      return {};
    },
  };
}

/** Tells all replicas who has a page open here, since a call waits for its answer only if somebody could give one. */
class OpenPages implements AsyncDisposable {
  #presence?: Presence<TeamPages, never>;
  #updated = Promise.resolve();

  constructor(private readonly host: Host, private readonly report: (line: string) => void) {}

  publish(viewers: Viewer[]): Promise<void> {
    const members = viewers.filter((viewer) => viewer !== OWNER);
    const pages = members.map(({ console, principal, isApprover }) => ({ console, principal, isApprover }));
    return this.#updated = this.#updated.then(async () => {
      if (this.#presence) await this.#presence.update({ pages });
      else if (pages.length > 0) this.#presence = await teamPages(this.host.store).publish({ pages });
    }).catch((error) => this.report(`The console cannot tell other replicas of its pages: ${messageOf(error)}`));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#updated;
    await this.#presence?.[Symbol.asyncDispose]();
  }
}
