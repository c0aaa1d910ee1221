import { messageOf, ToolError } from "../core/result.ts";
import { isWeb } from "../core/url.ts";

/** One request of a chain. `from` is the URL that redirected to it. */
type Hop = { url: string; method: string; from?: string; hasBody: boolean };

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const BODY_HEADERS = ["content-type", "content-length", "content-encoding", "content-language", "content-location"];

/** `fetch`, but it follows redirects by hand, and sends no request until `authorize` has allowed it. */
export async function authorizedFetch(
  target: string | URL,
  init: RequestInit,
  cancelled: AbortSignal,
  authorize: (hop: Hop) => Promise<unknown>,
): Promise<Response> {
  const first = URL.parse(target);
  if (!first || !isWeb(first)) {
    throw new ToolError(
      `${JSON.stringify(String(target))} is not a web address. Give one that starts with https:// or http://.`,
      "INVALID_INPUT",
    );
  }
  const signal = AbortSignal.any([cancelled, ...init.signal ? [init.signal] : []]);
  let { method, headers, body } = await replayable(first, init);
  let url: URL = first;
  let from: string | undefined;
  for (let followed = 0;; followed++) {
    await authorize({ url: withoutLogin(url), method, from, hasBody: body !== undefined });
    const response = await send(url, { ...init, method, headers, body, signal, redirect: "manual" });
    const { status } = response;
    const location = response.headers.get("location");
    if (!REDIRECTS.includes(status) || location === null || init.redirect === "manual") {
      return Object.defineProperties(response, {
        url: { value: withoutLogin(url) },
        redirected: { value: followed > 0 },
      });
    }
    await response.body?.cancel();
    from = withoutLogin(url);
    const next = URL.parse(asUtf8(location), url);
    if (init.redirect === "error") throw new ToolError(`${from} redirects, and this request follows no redirect.`);
    if (!next || !isWeb(next)) {
      throw new ToolError(`${from} redirects to ${JSON.stringify(location)}, which is not an http(s) URL.`);
    }
    if (followed === MAX_REDIRECTS) {
      throw new ToolError(`${withoutLogin(first)} redirects more than ${MAX_REDIRECTS} times.`, "LIMIT");
    }
    const becomesGet = status === 303 ? method !== "HEAD" : status < 303 && method === "POST";
    if (becomesGet) {
      method = "GET";
      body = undefined;
      for (const name of BODY_HEADERS) headers.delete(name);
    }
    if (next.origin !== url.origin) {
      // No header goes to another origin, since any of them may hold a secret.
      headers = new Headers();
      next.username = next.password = "";
    }
    url = next;
  }
}

/** Checks the request, and reads its body into bytes, since a 307 redirect sends it again. */
async function replayable(url: URL, init: RequestInit) {
  let request: Request;
  try {
    const method = (init.method ?? "GET").toUpperCase();
    request = new Request(withoutLogin(url), { method, headers: init.headers, body: init.body });
  } catch (error) {
    throw new ToolError(`That is not a valid request: ${messageOf(error)}`, "INVALID_INPUT");
  }
  const { method, headers } = request;
  return { method, headers: new Headers(headers), body: request.body ? await request.arrayBuffer() : undefined };
}

async function send(url: URL, init: RequestInit): Promise<Response> {
  try {
    return await fetch(url, init);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const why = messageOf(error.cause ?? error);
    // `explain` rewords the sandbox's own refusals when the call ends.
    if (why.includes("Requires net access")) throw error;
    throw new ToolError(`The request to ${url.host} failed: ${why.replace(/^.*? for url \(\S*\): /, "")}`);
  }
}

/** A header arrives as one character for each byte, and servers write a location in UTF-8. */
function asUtf8(location: string): string {
  return location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

function withoutLogin(url: URL): string {
  return Object.assign(new URL(url), { username: "", password: "" }).href;
}
