import { join } from "node:path";
import { forTool } from "../policy/policy.ts";
import type { HomeFolders } from "../shared/home.ts";
import { makePrivateFolder, readCached } from "../shared/private_file.ts";
import { ToolError } from "../shared/result.ts";
import type { Call } from "./call.ts";

const MINUTE_MS = 60_000;

/** Counts a call against the policy's `callsPerMinute`, or throws. The count is on disk, so every process shares it. */
export function countCall({ site, subject: { name } }: Call, home: HomeFolders, now = Date.now()): void {
  const most = forTool(site.policy.limits.callsPerMinute, name);
  if (most === undefined) return;
  const path = join(home.state, "rates", `${name.toLowerCase()}.json`);
  makePrivateFolder(join(path, ".."));
  using lock = Deno.openSync(`${path}.lock`, { create: true, write: true, mode: 0o600 });
  lock.lockSync(true);
  const stored = readCached(path);
  const recent = (Array.isArray(stored) ? stored as number[] : []).filter((at) =>
    at > now - MINUTE_MS && at <= now + MINUTE_MS
  );
  if (recent.length >= most) {
    const seconds = Math.ceil((recent.at(-most)! + MINUTE_MS - now) / 1000);
    throw new ToolError(`The policy's callsPerMinute for ${name} is ${most}. Try again in ${seconds} s.`, "LIMIT");
  }
  Deno.writeTextFileSync(path, JSON.stringify([...recent, now]), { mode: 0o600 });
}
