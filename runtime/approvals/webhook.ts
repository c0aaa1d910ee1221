import type { Call } from "../calls/call.ts";
import { LIMITS } from "../core/limits.ts";
import { printableLine } from "../core/printable.ts";
import { type ServiceUrl, urlOf } from "../policy/service_format.ts";

const TIMEOUT_MS = 5_000;

interface WaitingCall {
  call: Call;
  id: string;
  link?: string;
}

/** Posts once that a call waits. It never rejects. A webhook's URL is often its secret, so no warning quotes it. */
export async function announce(webhook: ServiceUrl, waiting: WaitingCall, warn: (line: string) => void): Promise<void> {
  const problem = await post(webhook, JSON.stringify(messageFor(waiting)));
  if (problem) warn(`The webhook was not told that the call ${waiting.id} waits: ${problem}.`);
}

/** It leaves out the policy's reason too, since that can quote a path or a host from the arguments. */
function messageFor({ call: { subject, caller: { principal, person } }, id, link }: WaitingCall) {
  // Chat services read mentions and links in a text, but not within backquotes.
  const quoted = (name: string) => `\`${printableLine(name).replace(/[`<>]/g, "_")}\``;
  const from = principal === undefined ? "" : ` from ${quoted(person?.name ?? principal)}`;
  return {
    version: 1,
    event: "call.waiting",
    id,
    tool: subject.name,
    classes: subject.classes,
    principal,
    person: person?.name,
    url: link,
    expires: new Date(Date.now() + LIMITS.parkedMs).toISOString(),
    text: `A call of ${quoted(subject.name)}${from} waits for approval: ${link ?? `toolcrib approve ${id}`}`,
  };
}

/** Gives what went wrong, if anything did. */
async function post(webhook: ServiceUrl, body: string): Promise<string | undefined> {
  const url = urlOf(webhook)?.trim();
  if (url === undefined) return `${webhook.variable} is not set`;
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) return `${webhook.variable} is not an http or https URL`;
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  try {
    const headers = { "content-type": "application/json" };
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal: timeout.signal });
    await response.body?.cancel();
    return response.ok ? undefined : `it answered with the status ${response.status}`;
  } catch {
    return timeout.signal.aborted ? `it did not answer within ${TIMEOUT_MS / 1000} s` : "it could not be reached";
  } finally {
    clearTimeout(timer);
  }
}
