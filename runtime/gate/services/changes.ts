import type { JsonObject } from "../../shared/json.ts";
import type { CallResult } from "../../shared/result.ts";
import type { Serving } from "./serving.ts";

/** What `ctx.files` asks, to know how much of what it remembers still holds. It names only files that a tool may list. */
export async function changes({ call: { job, site } }: Serving, { since }: JsonObject): Promise<CallResult> {
  const answer = job.grants.access === "none" ? undefined : await (await site.changeFeed()).since(since);
  return { success: true, data: answer ?? null };
}
