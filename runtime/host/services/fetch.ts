import { type Call, secretsOf } from "../../calls/call.ts";
import { need, type RunningCall, type Waiting } from "../../calls/services.ts";
import type { JsonObject } from "../../core/json.ts";
import { type CallResult, ToolError } from "../../core/result.ts";
import { judgeAgain } from "../../gate/step_gate.ts";
import { hostOfUrl } from "../../policy/urls.ts";
import { isClosedV6 } from "../../sandbox/network_grant.ts";

/** Says whether `ctx.fetch` may send one request. The tool's own process sends it, under its own grant. */
export async function authorizeFetch(running: RunningCall, input: JsonObject, waiting: Waiting): Promise<CallResult> {
  const { call } = running;
  need(call, "fetch");
  const [url, from] = [input.url, input.from].map((text) => hostOfUrl(text) ? new URL(String(text)) : undefined);
  if (!url || typeof input.method !== "string") {
    throw new ToolError("ctx.fetch takes an http(s) URL and a method.", "INVALID_INPUT");
  }
  const argument = urlArgumentOf(call);
  const leaks = from && from.origin !== url.origin && input.hasBody === true && secretsOf(call).length > 0;
  const refusal = isClosedV6(url, call.spec.grants.net)
    ? `${url.host} is a private address, which needs the policy's network.allowPrivate.`
    : leaks
    ? `The request's body may hold a secret, so it is not sent on to ${url.origin}.`
    : undefined;
  const result = await judgeAgain(running, waiting, {
    changed: { [argument]: url.href, method: input.method },
    isNew: from !== undefined && leaves(from, url),
    cause: from && `${from.host} redirects here`,
    refusal,
  });
  if (result.success || !from) return result;
  return { ...result, error: `The redirect to ${url.href} was not followed. ${result.error}` };
}

/** A tool that makes its URL itself is judged as if it had been given one. */
function urlArgumentOf({ args }: Call): string {
  const names = Object.keys(args).filter((name) => hostOfUrl(args[name]) !== undefined);
  return names.length === 1 && /(url|uri|href|endpoint|link|address)$/i.test(names[0]) ? names[0] : "url";
}

/** The step from http up to https, on their usual ports, stays on the host. The step down does not. */
function leaves(from: URL, to: URL): boolean {
  return hostOfUrl(from.href) !== hostOfUrl(to.href) || (from.protocol === "https:" && to.protocol === "http:");
}
