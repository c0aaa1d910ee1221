// The user's side of a login: the browser, the redirect to loopback, and a redirect that is pasted instead.
import { spawn } from "node:child_process";
import { untilAborted } from "../../core/async.ts";
import { LIMITS } from "../../core/limits.ts";
import { hasDesktop, openerCommand } from "../../core/opener.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import type { Logins, PendingLogin } from "../../host/admin/logins.ts";
import { openDialogue } from "./dialogue.ts";
import { EXIT } from "./exit_status.ts";
import { print, remark } from "./output.ts";

export async function logIn(logins: Logins, name: string, opensBrowser: boolean): Promise<void> {
  await using redirect = new RedirectListener(logins.redirectUriOf(name));
  const pending = await logins.begin(name, redirect.uri);
  const redirected = redirect.answerTo(pending);
  const scopes = pending.scope ? `, with the scopes ${pending.scope}` : "";
  remark(`To log in to ${name} at ${pending.issuer}${scopes}, open this address:`);
  print(pending.url.href);
  if (opensBrowser) openBrowser(pending.url);

  using dialogue = await openDialogue(() => Deno.exit(EXIT.interrupted));
  const answered = new AbortController();
  const signal = AbortSignal.any([answered.signal, AbortSignal.timeout(LIMITS.loginWaitMs)]);
  remark("If the browser is on another machine, it ends at a page that does not load. Paste that page's address here.");
  const pasted = async () => {
    for (let line; (line = await dialogue.lines.read("Address: ", { signal })) !== undefined;) {
      const query = new URLSearchParams(/\?([^#\s"']*)/.exec(line)?.[1]);
      if (pending.isAnswer(query)) return query;
      if (line.trim()) remark(`That is not the answer to this login. Paste the whole address: ${redirect.uri}?...`);
    }
    // A script has no input, and its login goes on. At a terminal, this is Ctrl-D.
    if (dialogue.lines.interactive && !signal.aborted) throw new ToolError("The login was cancelled.", "CANCELLED");
    return redirected;
  };
  const query = await untilAborted(Promise.race([redirected, pasted()]), signal).finally(() => answered.abort());
  if (!query) throw new ToolError(`No answer came within ${LIMITS.loginWaitMs / 60_000} minutes.`, "TIMEOUT");
  await pending.finish(query);
  redirect.page = "You are logged in, and can close this page.";
}

/** Takes the browser's redirect. It holds that request until it is disposed of, so that the page tells the outcome. */
class RedirectListener implements AsyncDisposable {
  readonly uri: string;
  page = "The login has failed. The terminal says why.";
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #answer = Promise.withResolvers<URLSearchParams>();
  readonly #ended = Promise.withResolvers<void>();
  #pending?: PendingLogin;

  /** Without a `fixedUri` it takes any free port. */
  constructor(fixedUri: string | undefined) {
    const port = fixedUri ? Number(new URL(fixedUri).port) : 0;
    try {
      this.#server = Deno.serve({ hostname: "127.0.0.1", port, onListen() {} }, (request) => this.#handle(request));
    } catch (error) {
      throw new ToolError(`The login needs port ${port} of this machine for its redirect: ${messageOf(error)}`);
    }
    this.uri = fixedUri ?? `http://127.0.0.1:${this.#server.addr.port}/callback`;
  }

  answerTo(pending: PendingLogin): Promise<URLSearchParams> {
    this.#pending = pending;
    return this.#answer.promise;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#ended.resolve();
    // A browser may keep a spare connection open, which would hold up the shutdown.
    await untilAborted(this.#server.shutdown(), AbortSignal.timeout(1_000));
  }

  /** Any page or program can send a request here, so one without the login's `state` changes nothing. */
  async #handle(request: Request): Promise<Response> {
    const query = URL.parse(request.url)?.searchParams;
    if (!query || !this.#pending?.isAnswer(query)) {
      return new Response("This is not the answer to the login that toolcrib is waiting for.\n", { status: 400 });
    }
    this.#answer.resolve(query);
    await this.#ended.promise;
    return new Response(`toolcrib: ${this.page}\n`, { headers: { "Cache-Control": "no-store" } });
  }
}

/** No shell sees the URL. A failure is not reported, since the URL has been printed. */
function openBrowser(url: URL): void {
  const [program, ...args] = browserCommand(url.href);
  if (!program) return;
  spawn(program, args, { stdio: "ignore", detached: true }).on("error", () => {}).unref();
}

function browserCommand(url: string): string[] {
  const chosen = Deno.env.get("BROWSER");
  if (chosen) return [chosen, url];
  return hasDesktop() ? openerCommand({ kind: "url", operand: url }) : [];
}
