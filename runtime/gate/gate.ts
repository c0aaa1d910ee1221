import type { Approvals } from "../approvals/approvals.ts";
import { diffOf } from "../approvals/request.ts";
import type { AuditLog } from "../audit/log.ts";
import { type Call, isPreviewed, onlyReads } from "../calls/call.ts";
import type { DryRun } from "../calls/caller.ts";
import { type ExecutionResult, runCall } from "../calls/executor.ts";
import { permissionToRead } from "../calls/verdict.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { EnabledTools } from "../catalog/enabled_tools.ts";
import type { Plugins } from "../catalog/plugins/plugins.ts";
import type { ChangeSet } from "../changes/change_set.ts";
import { Journal } from "../changes/journal.ts";
import { infoAt } from "../core/files/disk.ts";
import { absoluteOf } from "../core/files/relative_path.ts";
import { type CallResult, failureOf, type Success } from "../core/result.ts";
import type { Verdict } from "../policy/decide.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { HomeFolders } from "../state/home.ts";
import type { WorkspaceRegistry } from "../workspace/registry.ts";
import { AuditRecorder } from "./audit_recorder.ts";
import { authorize, authorizeChanges, type Run, runApproved } from "./authorize.ts";
import { afterCall, beforeCall } from "./hooks.ts";
import { reserveSlot } from "./rate_limit.ts";
import { type CallRequest, enforcePolicy, resolveCall } from "./resolve_call.ts";
import type { WriteQueue } from "./write_queue.ts";

export interface GateParts {
  home: HomeFolders;
  catalog: Catalog;
  plugins: Plugins;
  enabledTools: EnabledTools;
  workspaces: WorkspaceRegistry;
  sandbox: Sandbox;
  approvals: Approvals;
  writeQueue: WriteQueue;
  audit: AuditLog;
  listed(feature?: string): string[];
  warn(line: string): void;
}

/** The one way in: every call, from any front end or tool, passes here. It never rejects. */
export async function handleCall(parts: GateParts, request: CallRequest): Promise<CallResult> {
  const recorder = new AuditRecorder(parts.audit, request);
  const result = recorder.end(await steps(parts, request, recorder).catch(failureOf), parts.warn);
  if (recorder.call) await afterCall(parts, recorder.call, result);
  return result;
}

async function steps(parts: GateParts, request: CallRequest, recorder: AuditRecorder): Promise<Success> {
  const { writeQueue, home } = parts;
  const call = await resolveCall(parts, request, recorder);
  const run: Run = (call, options) => runCall(parts, call, (inner) => handleCall(parts, inner), options);

  let verdict = enforcePolicy(call, undefined, recorder);
  await beforeCall(parts, call);
  await using slot = await reserveSlot(call, home);
  using _inOrder = verdict.permission === "ASK_USER" ? await writeQueue.toAsk(call) : undefined;
  using turn = await writeQueue.toWrite(call);
  const staged = isPreviewed(call) ? await slot.spendIfFails(run(call, { warm: true })) : undefined;
  if (staged) verdict = enforcePolicy(call, staged.changes, recorder);
  if (call.caller.dryRun) return await dryRun(call, verdict, staged, parts);

  const asking = { call, verdict, recorder, beforeWaiting: () => turn[Symbol.dispose]() };
  const first = await authorize(parts, { ...asking, staged });
  await slot.spend();
  if (!onlyReads(call)) recorder.begin();

  const { done, authorization } = staged
    ? { done: staged, authorization: first }
    : await runApproved(parts, asking, first, run);
  if (!done.changes) return done.result;
  if (!staged) await authorizeChanges(parts, asking, authorization, done);
  await commitCall(parts, call, done.changes, recorder);
  return done.result;
}

export async function commitCall(
  { home, warn }: GateParts,
  call: Call,
  changes: ChangeSet,
  recorder: AuditRecorder,
): Promise<void> {
  const { context, subject, caller: { principal, signal } } = call;
  const { commit } = await import("../changes/commit.ts");
  const journal = new Journal(home, context.workspace.path);
  const id = await commit(changes, { journal, author: { tool: subject.name, principal }, signal, notify: warn });
  recorder.note({ changed: [...changes.paths], changeId: id?.toString() });
}

/** What a call would do. `staged` is there only for a tool with a preview. */
export async function dryRun(
  call: Call,
  verdict: Verdict,
  staged: ExecutionResult | undefined,
  parts: GateParts,
): Promise<Success<DryRun>> {
  const { tool, spec, context, args, given, caller } = call;
  if (!staged && tool.manifest.refined) await parts.sandbox.check(tool.code, given, caller.signal);
  const isUnreadable = (path: string) =>
    infoAt(absoluteOf(context.workspace.path, path))?.isFile && permissionToRead(parts, call, path) === "DENY";
  const isWithheld = staged && [...call.paths.values(), ...staged.changes?.paths ?? []].some(isUnreadable);
  const data: DryRun = {
    dryRun: true,
    permission: verdict.permission as DryRun["permission"],
    reason: verdict.reason,
    args,
    grants: grantsInWords(spec.grants, context.workspace.path),
    ...staged && !isWithheld && { diff: (await diffOf(staged.changes)).brief, result: staged.result.data },
  };
  const notice = "The diff and the result are left out, since the policy does not let you read a file that they show.";
  return { success: true, data, ...isWithheld && { notice } };
}
