import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import type { Caller, Choice, Question } from "../../calls/caller.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { printable, printableLine } from "../../core/printable.ts";

/** How long a form may stay unanswered. */
export const ANSWER_MS = 10 * 60_000;

/** A longer prompt goes in several forms, since clients drop a connection that sends too large a message. */
const FORM_CHARACTERS = 500_000;
const NEXT_PAGE: Choice = { answer: "view", key: "v", label: "view the next part" };

export type Form = ElicitRequestFormParams;

/** Shows a form and returns the client's response unchecked, or `undefined` when there is none. */
export type Elicit = (form: Form, signal: AbortSignal) => Promise<unknown>;

/** Implements a caller's `confirm` and `ask` with elicitation forms. */
export function formPrompts(elicit: Elicit): Required<Pick<Caller, "confirm" | "ask">> {
  return {
    async confirm({ text, choices, signal }) {
      const pages = pagesOf(text);
      for (let page = 1;; page++) {
        const hasMore = page < pages.length;
        const offered = hasMore ? [...choices.filter(({ answer }) => answer !== "view"), NEXT_PAGE] : choices;
        const heading = pages.length > 1 ? `Part ${page} of ${pages.length} of a call that needs your approval:\n` : "";
        const { decision } = accepted(await elicit(approvalForm(heading + pages[page - 1], offered), signal));
        const answer = offered.find((choice) => choice.answer === decision)?.answer ?? "no";
        if (answer !== "view" || !hasMore) return answer;
      }
    },
    async ask(question) {
      const { answer } = accepted(await elicit(questionForm(question), question.signal));
      if (typeof answer !== "string") return undefined;
      return question.options?.length ? question.options.find((option) => printableLine(option) === answer) : answer;
    },
  };
}

/** Whether the client can show forms. A bare `elicitation: {}` predates elicitation modes, and means that it can. */
export function supportsForms(capabilities: unknown): boolean {
  if (!isObject(capabilities) || !isObject(capabilities.elicitation)) return false;
  return capabilities.elicitation.form !== undefined || capabilities.elicitation.url === undefined;
}

function pagesOf(text: string): string[] {
  const pages: string[] = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = start + FORM_CHARACTERS;
    // Do not split a surrogate pair.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    // A page may start in the middle of the caller's text. The indent keeps that from looking like toolcrib's own.
    pages.push((start === 0 ? "" : "  ") + text.slice(start, end));
  }
  return pages;
}

/** The field is required and has no default, since some clients accept on their own a form that needs no input. */
function approvalForm(text: string, choices: Choice[]): Form {
  const decision = {
    type: "string" as const,
    title: "Allow this call?",
    enum: choices.map((choice) => choice.answer),
    // `enumNames` is the only way to label choices that every protocol revision supports.
    enumNames: choices.map((choice) => choice.label),
  };
  return {
    mode: "form",
    message: text,
    requestedSchema: { type: "object", properties: { decision }, required: ["decision"] },
  };
}

/** The tool's text is quoted line by line under a fixed heading, so that it cannot imitate an approval prompt. */
function questionForm({ tool, question, options }: Question): Form {
  const answer = {
    type: "string" as const,
    title: "Your answer to the tool",
    ...(options?.length ? { enum: [...new Set(options.map(printableLine))] } : {}),
  };
  const quoted = printable(question).replace(/^/gm, "> ");
  return {
    mode: "form",
    message: `The tool ${printableLine(tool)} has a question. Your answer grants it no permission.\n\n${quoted}`,
    requestedSchema: { type: "object", properties: { answer }, required: ["answer"] },
  };
}

function accepted(response: unknown): JsonObject {
  return isObject(response) && response.action === "accept" && isObject(response.content) ? response.content : {};
}
