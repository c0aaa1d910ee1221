// Reads secrets from the host's environment, and names what stands in for those that a process does not get.
import { SHORTEST_SECRET } from "../audit/secrets.ts";
import type { BoundSecret } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";

export function requiredValueOf(variable: string): string {
  const value = Deno.env.get(variable);
  if (value?.trim()) return value;
  throw new ToolError(
    `The secret ${variable} is not set. Set that variable where toolcrib is started, or take it out of the policy's secrets.`,
    "NOT_PERMITTED",
  );
}

/** A value that was read from a file often ends in a line break, which is no part of it. */
export function boundValueOf({ env }: BoundSecret): string {
  const value = requiredValueOf(env).trim();
  if (/\p{Cc}/u.test(value)) {
    const problem = `The secret ${env} holds a line break or a control character, so it cannot go into a header.`;
    throw new ToolError(problem, "NOT_PERMITTED");
  }
  if (value.length < SHORTEST_SECRET) {
    const problem = `The secret ${env} has under ${SHORTEST_SECRET} characters, too few to be found in a reply.`;
    throw new ToolError(`${problem} Check its value.`, "NOT_PERMITTED");
  }
  return value;
}

/**
 * What a process finds in the variable of a host-bound secret. It needs no escaping, and is worth nothing by itself. It
 * never changes, so it still works when one command has written it into a file for the next.
 */
export function placeholderOf(variable: string): string {
  return `toolcrib-${variable}-placeholder`;
}
