import type { AuditLog } from "../audit/log.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { Plugins } from "../catalog/plugins/plugins.ts";
import type { Switches } from "../catalog/switches.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { HomeFolders } from "../shared/home.ts";
import { type CallResult, failureOf, type Success } from "../shared/result.ts";
import { admit, judge, type Request } from "./admit.ts";
import type { Approvals } from "./approvals/approvals.ts";
import { authorize, authorizeChanges, type Run, runApproved } from "./approvals/authorize.ts";
import { isPreviewed, onlyReads } from "./call.ts";
import { commitCall } from "./commit_call.ts";
import { dryRun } from "./dry_run.ts";
import { afterCall, beforeCall } from "./hooks.ts";
import { reserveSlot } from "./rate_limit.ts";
import { runCall } from "./run_call.ts";
import type { Sites } from "./sites.ts";
import { Trail } from "./trail.ts";
import type { Turns } from "./turns.ts";

export interface GateParts {
  home: HomeFolders;
  catalog: Catalog;
  plugins: Plugins;
  switches: Switches;
  sites: Sites;
  sandbox: Sandbox;
  approvals: Approvals;
  turns: Turns;
  audit: AuditLog;
  listed(feature?: string): string[];
  warn(line: string): void;
}

/** The one way in: every call, from any front end or tool, passes here. It never rejects. */
export async function pass(parts: GateParts, request: Request): Promise<CallResult> {
  const trail = new Trail(parts.audit, request);
  const result = trail.end(await steps(parts, request, trail).catch(failureOf), parts.warn);
  if (trail.call) await afterCall(parts, trail.call, result);
  return result;
}

async function steps(parts: GateParts, request: Request, trail: Trail): Promise<Success> {
  const { turns, home } = parts;
  const call = await admit(parts, request, trail);
  const run: Run = (call, options) => runCall(parts, call, (inner) => pass(parts, inner), options);

  let verdict = judge(call, undefined, trail);
  await beforeCall(parts, call);
  await using slot = await reserveSlot(call, home);
  using _inOrder = verdict.permission === "ASK_USER" ? await turns.toAsk(call) : undefined;
  using turn = await turns.toWrite(call);
  const staged = isPreviewed(call) ? await slot.spendIfFails(run(call, { warm: true })) : undefined;
  if (staged) verdict = judge(call, staged.changes, trail);
  if (call.caller.dryRun) return await dryRun(call, verdict, staged, parts);

  const asking = { call, verdict, trail, beforeWaiting: () => turn[Symbol.dispose]() };
  const first = await authorize(parts, { ...asking, staged });
  await slot.spend();
  if (!onlyReads(call)) trail.begin();

  const { done, leave } = staged ? { done: staged, leave: first } : await runApproved(parts, asking, first, run);
  if (!done.changes) return done.result;
  if (!staged) await authorizeChanges(parts, asking, leave, done);
  await commitCall(parts, call, done.changes, trail);
  return done.result;
}
