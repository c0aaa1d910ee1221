// Parks a call whose client cannot ask, and waits for the answer if a console is open.
import { argumentsInBrief } from "../audit/summary.ts";
import { type Call, throwIfCancelled } from "../calls/call.ts";
import type { Patience } from "../calls/caller.ts";
import type { ExecutionResult } from "../calls/executor.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import type { Store } from "../state/store.ts";
import { isWatched } from "./approvers.ts";
import { findConsole, type RunningConsole } from "./consoles.ts";
import { typedCommand } from "./invocation.ts";
import { type Attachments, type NewCall, type Parked, parkedId, type Reply, type Waiter } from "./parked.ts";
import { choicesFor, diffOf, type RequestFacts, requestTexts, VIEW } from "./prompt.ts";
import type { Redactor } from "./redactor.ts";
import type { Approval } from "./remembered.ts";

const POLL_MS = { files: 50, server: 150 };

/** Where calls are parked. */
export interface Parking {
  parked: Parked;
  store: Store;
  home: HomeFolders;
  /** Told of each call that is new on the list, with the link at which it can be answered, if there is one. */
  announce(call: Call, id: string, link: string | undefined): void;
}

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
  isCovered(): Promise<boolean>;
  /** The address of the team's console, if that is where the call is answered. */
  teamConsole?: string;
}

/** Gives the answer, or nothing if the call no longer needs one. Throws `APPROVAL_REQUIRED` if it stays parked. */
export async function parkCall(
  { parked, store, home, announce }: Parking,
  subject: Subject,
  question: Question,
): Promise<Reply | undefined> {
  const { call } = subject;
  const { patience, signal } = call.caller;
  const id = parkedId(question.key);
  const running = await consoleFor(store, call, question);
  const link = running && `${running.url.replace(/\/$/, "")}/#/waiting/${id}`;
  const mayWait = patience !== undefined && running?.isOpen === true;
  const session = mayWait ? { id: call.caller.session, ...await store.thisProcess() } : undefined;
  const [record, attachments] = await recordOf(subject, question, session);
  if (!mayWait) {
    if (await parked.park(record, attachments)) announce(call, id, link);
    throw approvalRequired(call, question, home, link);
  }

  subject.beforeWaiting?.();
  await using waiter = await parked.parkAndWait(record, attachments, patience.until);
  if (waiter.isNew) announce(call, id, link);
  const isOver = async () => signal?.aborted || await question.isCovered();
  await patience.during(() => waitOn(waiter, patience, isOver, store.isShared ? POLL_MS.server : POLL_MS.files));
  const isCovered = await question.isCovered();
  const isWithdrawn = signal?.aborted === true && patience.isWithdrawn();
  const reply = await waiter.leave(isCovered || isWithdrawn);
  // An answer that came just as the client gave up serves its next try.
  if (reply && signal?.aborted && !isWithdrawn) await parked.store(record, reply);
  throwIfCancelled(call);
  if (reply || isCovered) return reply;
  throw approvalRequired(call, question, home, link);
}

async function consoleFor(store: Store, { caller }: Call, question: Question): Promise<RunningConsole | undefined> {
  const { teamConsole: url, approval } = question;
  if (url === undefined) return await findConsole(store);
  return { url, isOpen: caller.frontend === "console" || await isWatched(store, url, approval) };
}

async function waitOn(waiter: Waiter, { until }: Patience, isOver: () => Promise<boolean>, ms: number): Promise<void> {
  while (Date.now() < until && await waiter.isWaiting() && !await isOver()) {
    await new Promise((resolve) => setTimeout(resolve, ms));
  }
}

/** All of it is stored, so secrets are removed. */
async function recordOf(
  { call: { caller, through }, staged, layer }: Subject,
  { key, spentKeys: [earlierKey, ...firstKeys], approval, facts, redactor }: Question,
  session: Approval["session"],
): Promise<[NewCall, Attachments]> {
  const diff = staged && await diffOf(staged.changes, (text) => redactor.diff(text));
  const whole = diff?.whole?.();
  const files = diff?.files();
  const shown = redactor.facts(facts, diff?.brief);
  const { text, wholeText } = requestTexts(shown, whole ? () => whole : undefined);
  const answers = choicesFor(approval).filter(({ answer }) => session || answer !== "session");
  const { classes, reason, args, warnings, ran } = shown;
  const { frontend, client, tag, person } = caller;
  const summary = argumentsInBrief(args);
  const record = {
    key,
    earlierKey,
    firstKeys,
    layer,
    text,
    choices: wholeText ? [...answers, VIEW] : answers,
    approval,
    aliases: person?.aliases,
    session,
    outline: {
      classes,
      reason,
      frontend,
      client,
      tag,
      person: person?.name,
      through,
      summary,
      fileCount: files?.length ?? 0,
    },
  };
  return [record, { wholeText: wholeText?.(), details: { args, warnings, ran, files } }];
}

function approvalRequired({ caller }: Call, question: Question, home: HomeFolders, link?: string): ToolError {
  const { key, facts: { tool, reason } } = question;
  const id = parkedId(key);
  const command = typedCommand(home);
  const why = caller.confirm ? "its form was closed with no answer" : "this client cannot ask";
  const minutes = LIMITS.parkedMs / 60_000;
  if (question.teamConsole) {
    const need = question.approval.approverAt
      ? `the yes of an approver other than the caller (${reason}). Tell the user to have one answer`
      : `the user's approval (${reason}), and ${why}. Tell the user to answer`;
    const message = `${tool} needs ${need} at ${link} within ${minutes} minutes, then repeat this very call.`;
    return new ToolError(message, "APPROVAL_REQUIRED");
  }
  return new ToolError(
    `${tool} needs the user's approval (${reason}), and ${why}. Tell the user to ` +
      (link ? `answer at ${link} or to ` : "") +
      `run "toolcrib approve ${id}" in a terminal within ${minutes} minutes, then repeat this very call.` +
      (command === "toolcrib" ? "" : ` Here, "toolcrib" is: ${command}`),
    "APPROVAL_REQUIRED",
  );
}
