// Parks a call whose client cannot ask, and waits for the answer if a console is open.
import { argumentsInBrief } from "../audit/summary.ts";
import { type Call, throwIfCancelled } from "../calls/call.ts";
import type { Patience } from "../calls/caller.ts";
import type { ExecutionResult } from "../calls/executor.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import { findConsole } from "./consoles.ts";
import { typedCommand } from "./invocation.ts";
import { type Attachments, type NewCall, type Parked, parkedId, type Reply, type Waiter } from "./parked.ts";
import { choicesFor, diffOf, type RequestFacts, requestTexts, VIEW } from "./prompt.ts";
import type { Redactor } from "./redactor.ts";
import type { Approval } from "./remembered.ts";

const POLL_MS = 50;

interface Subject {
  call: Call;
  staged?: ExecutionResult;
  layer?: string;
  beforeWaiting?: () => void;
}

interface Question {
  key: string;
  /** The keys of the yeses that this call has used already, the latest first. */
  spentKeys: string[];
  approval: Approval;
  facts: RequestFacts;
  redactor: Redactor;
  /** Whether a remembered approval covers the call by now. */
  isCovered(): boolean;
}

/** Gives the answer, or nothing if the call no longer needs one. Throws `APPROVAL_REQUIRED` if it stays parked. */
export async function parkCall(
  parked: Parked,
  home: HomeFolders,
  subject: Subject,
  question: Question,
): Promise<Reply | undefined> {
  const { call } = subject;
  const { patience, signal } = call.caller;
  const mayWait = patience !== undefined && findConsole(home)?.isOpen === true;
  const [record, attachments] = await recordOf(subject, question, mayWait);
  if (!mayWait) {
    parked.park(record, attachments);
    throw approvalRequired(call, question, home);
  }

  subject.beforeWaiting?.();
  using waiter = parked.parkAndWait(record, attachments, patience.until);
  await patience.during(() => waitOn(waiter, patience, () => signal?.aborted || question.isCovered()));
  const isCovered = question.isCovered();
  const isWithdrawn = signal?.aborted === true && patience.isWithdrawn();
  const reply = waiter.leave(isCovered || isWithdrawn);
  // An answer that came just as the client gave up serves its next try.
  if (reply && signal?.aborted && !isWithdrawn) parked.store(record, reply);
  throwIfCancelled(call);
  if (reply || isCovered) return reply;
  throw approvalRequired(call, question, home);
}

async function waitOn(waiter: Waiter, { until }: Patience, isOver: () => boolean): Promise<void> {
  while (Date.now() < until && waiter.isWaiting() && !isOver()) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** All of it is stored on disk, so secrets are removed. */
async function recordOf(
  { call: { caller, through }, staged, layer }: Subject,
  { key, spentKeys: [earlierKey, ...firstKeys], approval, facts, redactor }: Question,
  offersSession: boolean,
): Promise<[NewCall, Attachments]> {
  const diff = staged && await diffOf(staged.changes, (text) => redactor.diff(text));
  const whole = diff?.whole?.();
  const files = diff?.files();
  const shown = redactor.facts(facts, diff?.brief);
  const { text, wholeText } = requestTexts(shown, whole ? () => whole : undefined);
  const answers = choicesFor(approval).filter(({ answer }) => offersSession || answer !== "session");
  const { classes, reason, args, warnings, ran } = shown;
  const { frontend, client, tag } = caller;
  const summary = argumentsInBrief(args);
  const record = {
    key,
    earlierKey,
    firstKeys,
    layer,
    text,
    choices: wholeText ? [...answers, VIEW] : answers,
    approval,
    session: offersSession ? { id: caller.session, pid: Deno.pid } : undefined,
    outline: { classes, reason, frontend, client, tag, through, summary, fileCount: files?.length ?? 0 },
  };
  return [record, { wholeText: wholeText?.(), details: { args, warnings, ran, files } }];
}

function approvalRequired({ caller }: Call, { key, facts: { tool, reason } }: Question, home: HomeFolders): ToolError {
  const id = parkedId(key);
  const command = typedCommand(home);
  const url = findConsole(home)?.url;
  const why = caller.confirm ? "its form was closed with no answer" : "this client cannot ask";
  const minutes = LIMITS.parkedMs / 60_000;
  return new ToolError(
    `${tool} needs the user's approval (${reason}), and ${why}. Tell the user to ` +
      (url ? `answer at ${url}/#/waiting/${id} or to ` : "") +
      `run "toolcrib approve ${id}" in a terminal within ${minutes} minutes, then repeat this very call.` +
      (command === "toolcrib" ? "" : ` Here, "toolcrib" is: ${command}`),
    "APPROVAL_REQUIRED",
  );
}
