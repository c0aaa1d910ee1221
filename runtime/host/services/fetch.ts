import { type Call, plainSecretsOf } from "../../calls/call.ts";
import type { Waiting } from "../../calls/nested_calls.ts";
import { requireCapability } from "../../calls/services.ts";
import type { JsonObject } from "../../core/json.ts";
import { type CallResult, ToolError } from "../../core/result.ts";
import type { StepGate } from "../../gate/step_gate.ts";
import { hostOfUrl } from "../../policy/urls.ts";
import { isClosedV6 } from "../../sandbox/network_grant.ts";

/** Says whether `ctx.fetch` may send one request. The tool's own process sends it, under its own grant. */
export async function authorizeFetch(
  stepGate: StepGate,
  call: Call,
  input: JsonObject,
  waiting: Waiting,
): Promise<CallResult> {
  requireCapability(call, "fetch");
  const [url, from] = [input.url, input.from].map((text) => hostOfUrl(text) ? new URL(String(text)) : undefined);
  if (!url || typeof input.method !== "string") {
    throw new ToolError("ctx.fetch takes an http(s) URL and a method.", "INVALID_INPUT");
  }
  const argument = urlArgumentOf(call);
  const result = await stepGate.handleStep(call, {
    changed: { [argument]: url.href, method: input.method },
    isNew: from !== undefined && leavesHost(from, url),
    cause: from && `${from.host} redirects here`,
    refusal: refusalOf(call, url, from, input.hasBody === true),
  }, waiting);
  if (result.success || !from) return result;
  return { ...result, error: `The redirect to ${url.href} was not followed. ${result.error}` };
}

function refusalOf(call: Call, url: URL, from: URL | undefined, hasBody: boolean): string | undefined {
  if (isClosedV6(url, call.spec.grants.net)) {
    return `${url.host} is a private address, which needs the policy's network.allowPrivate.`;
  }
  const mayLeak = from && from.origin !== url.origin && hasBody && plainSecretsOf(call).length > 0;
  return mayLeak ? `The request's body may hold a secret, so it is not sent on to ${url.origin}.` : undefined;
}

/** A tool that makes its URL itself is judged as if it had been given one. */
function urlArgumentOf({ args }: Call): string {
  const names = Object.keys(args).filter((name) => hostOfUrl(args[name]) !== undefined);
  return names.length === 1 && /(url|uri|href|endpoint|link|address)$/i.test(names[0]) ? names[0] : "url";
}

/** A redirect from http to https, on their usual ports, stays on the host. One from https to http does not. */
function leavesHost(from: URL, to: URL): boolean {
  return hostOfUrl(from.href) !== hostOfUrl(to.href) || (from.protocol === "https:" && to.protocol === "http:");
}
