// What a person is shown when a call needs approval, and the answers that they can give.
import type { ApprovalRequest, Choice, Confirm } from "../calls/caller.ts";
import type { PendingChanges } from "../changes/change_set.ts";
import type { Diff } from "../changes/diff.ts";
import { untilAborted } from "../core/async.ts";
import { isObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { printable, printableLine } from "../core/printable.ts";
import { ToolError } from "../core/result.ts";
import type { Reply } from "./parked.ts";
import type { Approval } from "./remembered.ts";
import { scopeInWords } from "./scope.ts";

interface Prompt {
  facts: RequestFacts;
  /** There if the diff in `facts` was cut. */
  wholeDiff?: () => string;
  choices: Choice[];
  signal: AbortSignal;
}

/** Gives one of `choices`, or "no". If the prompt is cut, the person can have it shown whole and is then asked again. */
export async function askPerson(confirm: Confirm, { facts, wholeDiff, choices, signal }: Prompt): Promise<Reply> {
  const put = async (
    facts: RequestFacts,
    texts: Pick<ApprovalRequest, "text" | "wholeText">,
    offered: Choice[],
  ): Promise<Reply> => {
    // Copies, so that `confirm` can change neither the call nor what is on offer.
    const request = { ...structuredClone(facts), ...texts, choices: structuredClone(offered), signal };
    const said = await untilAborted(Promise.try(confirm, request), signal);
    if (isObject(said) && typeof said.message === "string") return { answer: "no", message: said.message };
    return { answer: said === true ? "yes" : offered.find(({ answer }) => answer === said)?.answer ?? "no" };
  };
  const texts = requestTexts(facts, wholeDiff);
  const reply = await put(facts, texts, texts.wholeText ? [...choices, VIEW] : choices);
  if (reply.answer !== "view") return reply;
  const whole = { ...facts, diff: wholeDiff?.() ?? facts.diff };
  const { text, wholeText } = requestTexts(whole);
  return await put(whole, { text: wholeText?.() ?? text }, choices);
}

/** A person's no. `said` is their sentence for the model, and `approver` their name if they are not the caller. */
export class Declined extends ToolError {
  constructor(what: string, readonly said?: string, readonly approver?: string) {
    const sentence = said?.trim().slice(0, LIMITS.refusalCharacters).toWellFormed();
    const who = approver === undefined ? "The user" : `The approver ${approver}`;
    super(`${who} declined ${what}${sentence ? `, and says: ${JSON.stringify(sentence)}` : "."}`, "DECLINED");
  }
}

/** A built-in rule guards files that make other programs run code, so each such change needs a yes of its own. */
export function needsOwnYes(rules: readonly string[]): boolean {
  return rules.some((rule) => rule.startsWith("builtin:"));
}

export const VIEW: Choice = { answer: "view", key: "v", label: "view all of it" };

export function choicesFor({ rules, scope, host, approverAt }: Approval): Choice[] {
  const once: Choice[] = [{ answer: "yes", key: "y", label: "yes" }, { answer: "no", key: "n", label: "no" }];
  if (needsOwnYes(rules) || approverAt) return once;
  if (host) {
    const what = `for this command and ${printableLine(host)}`;
    const session: Choice = { answer: "session", key: "s", label: `yes, in this session, ${what}` };
    return [...once, session, { answer: "always", key: "a", label: `always, ${what}` }];
  }
  return [
    ...once,
    { answer: "session", key: "s", label: "yes, for this session" },
    ...scope
      ? [{ answer: scope.kind, key: scope.kind[0], label: printableLine(`always, ${scopeInWords(scope)}`) }]
      : [],
    { answer: "always", key: "a", label: "always, for this tool" },
  ];
}

export async function diffOf(changes: PendingChanges | undefined, clean?: (text: string) => string): Promise<Diff> {
  return await changes?.diff(clean) ?? { brief: "", files: () => [] };
}

/** How many characters of an argument are shown. With a diff the arguments are secondary. */
const SHOWN = { besideDiff: 300, alone: 10_000 };

export type RequestFacts = Omit<ApprovalRequest, "text" | "wholeText" | "choices" | "signal">;

/** A request as a person reads it. `wholeDiff` is there if the diff in `facts` was cut, and `wholeText` if anything is. */
export function requestTexts(
  facts: RequestFacts,
  wholeDiff?: () => string,
): Pick<ApprovalRequest, "text" | "wholeText"> {
  const room = facts.diff === undefined ? SHOWN.alone : SHOWN.besideDiff;
  const brief = argumentLines(facts.args, room, SHOWN.besideDiff);
  const whole = argumentLines(facts.args, Infinity, Infinity);
  const text = requestText(facts, brief);
  if (!wholeDiff && brief.every((line, i) => line === whole[i])) return { text };
  return { text, wholeText: () => requestText({ ...facts, diff: wholeDiff?.() ?? facts.diff }, whole) };
}

function argumentLines(args: RequestFacts["args"], valueRoom: number, nameRoom: number): string[] {
  return Object.entries(args).map(([name, value]) =>
    `${/^[\w-]{1,64}$/.test(name) ? name : shown(name, nameRoom)}: ${shown(value, valueRoom)}`
  );
}

/** Text from the caller or the tool is escaped and indented, so that it cannot pass for toolcrib's own. */
function requestText({ tool, classes, grants, reason, warnings, diff, ran }: RequestFacts, values: string[]): string {
  const changes = diff === undefined ? [] : diff === "" ? ["none"] : printable(diff.replace(/\n$/, "")).split("\n");
  return [
    `${tool} (${classes.join(", ")}) needs your approval: ${printableLine(reason)}.`,
    ...section("Arguments", values.map(printableLine)),
    ...section("It can", grants.map(printableLine)),
    ...ran ? [ran] : [],
    ...section("Changes", changes),
    ...section("Take care", warnings.map(printableLine)),
  ].join("\n");
}

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : [`${title}:`, ...lines.map((line) => `  ${line}`)];
}

function shown(value: unknown, room: number): string {
  // Long runs of spaces would push what follows onto a row of its own, or out of sight.
  const json = JSON.stringify(value).replace(/\s{17,}/g, (run) => ` [${run.length} spaces] `);
  if (json.length <= room) return json;
  const [head, tail] = [json.slice(0, room * 3 / 4), json.slice(-room / 4)];
  return `${head} [${json.length - room} characters not shown] ${tail}`.toWellFormed();
}
