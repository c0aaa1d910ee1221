import { join } from "node:path";
import * as z from "npm:zod@4.6.7";
import project from "../../../deno.json" with { type: "json" };
import { runningConsoles } from "../../approvals/consoles.ts";
import { ConfigError, messageOf } from "../../core/result.ts";
import type { HostOptions } from "../../host/host.ts";
import { openStore } from "../../host/open_store.ts";
import { homeFolders } from "../../state/home.ts";
import { markOwnPort, shareOwnPorts } from "../../state/own_ports.ts";
import { RecordFolder } from "../../state/private_file.ts";
import { ActivityIndex } from "./activity_index.ts";
import type { Events } from "./events.ts";
import { listen, type Listener, LOOPBACK, loopbackUrl } from "./http.ts";
import { type Handlers, RouteError, taking } from "./route.ts";
import { SignIn } from "./sign_in.ts";
import { OWNER } from "./viewer.ts";
import { openViews } from "./views.ts";
import { LocalWorkspaces } from "./workspaces.ts";

export interface Console extends AsyncDisposable {
  url: string;
  /** A link that signs one browser in. It takes the place of any earlier link that was not used. */
  newLink(): string;
}

/**
 * Serves the console until it is disposed of. Without a `port` it takes that of the last console, so that open tabs and
 * the links in parked calls' errors still lead to it, or else a free one. Throws a `ConfigError` if it cannot listen.
 */
export async function openConsole(hostOptions: HostOptions, port?: number): Promise<Console> {
  const home = homeFolders(hostOptions.home);
  const notify = hostOptions.notify ?? (() => {});
  const activity = new ActivityIndex(join(home.state, "audit"));
  const workspaces = new LocalWorkspaces(hostOptions, home, activity);
  await using stack = new AsyncDisposableStack();

  const store = stack.use(await openStore(hostOptions));
  const settings = new RecordFolder<{ port: number }>(join(home.state, "console"), 1);
  const server = stack.use(await listenOn(port, settings.get("last")?.port));
  stack.use(shareOwnPorts(home.state));
  stack.use(markOwnPort(LOOPBACK, server.port));
  const url = `http://${LOOPBACK}:${server.port}`;
  const consoles = runningConsoles(store);
  if ((await consoles.list()).length === 0) settings.put("last", { port: server.port });
  const presence = stack.use(await consoles.publish({ url, isOpen: false }));

  const signIn = new SignIn();
  // The hosts close before the server, so that the calls that this cancels still get their replies.
  stack.use(workspaces);
  const { events, handlers } = stack.use(openViews({
    store,
    home,
    activity,
    workspaces,
    wall: hostOptions.wall,
    notify,
    onOpenChange: (isOpen) => presence.update({ url, isOpen }).catch((error) => notify(messageOf(error))),
  }));
  server.serve({
    events,
    handlers: { ...handlers, ...sessionHandlers(signIn, events, workspaces) },
    urlOf: (incoming) => loopbackUrl(incoming, server.port),
    admit(token) {
      if (signIn.accepts(token)) return OWNER;
      throw new RouteError("UNAUTHORIZED", 'Sign in with a link from the terminal in which "toolcrib ui" runs.');
    },
  });

  const opened = stack.move();
  return { url, newLink: () => `${url}/#code=${signIn.newCode()}`, [Symbol.asyncDispose]: () => opened.disposeAsync() };
}

async function listenOn(wanted: number | undefined, last: number | undefined): Promise<Listener> {
  const port = wanted ?? last ?? 0;
  try {
    return await listen(port);
  } catch (error) {
    if (wanted === undefined) return await listenOn(0, undefined);
    throw new ConfigError(`Cannot listen on ${LOOPBACK}:${port} (${messageOf(error)}). Choose another --port.`);
  }
}

function sessionHandlers(signIn: SignIn, events: Events, workspaces: LocalWorkspaces): Handlers<"session"> {
  return {
    "POST /api/session/start": () => {
      throw new RouteError("UNAUTHORIZED", "This console has no provider. It signs in with a link.");
    },
    "POST /api/session": taking({ code: z.string() }, ({ code }) => {
      const token = signIn.exchange(code);
      if (token) return { token };
      const advice = 'For a new one, press Enter in the terminal in which "toolcrib ui" runs.';
      throw new RouteError("UNAUTHORIZED", `This link has been used, or has expired. ${advice}`);
    }),
    "GET /api/session": async () => ({ version: project.version, workspace: await workspaces.firstToShow() }),
    "POST /api/session/end": (_, { token }) => {
      signIn.end(token);
      events.closeSocketsOf(token);
      return {};
    },
  };
}
