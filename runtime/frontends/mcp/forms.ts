import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import {
  type Ask,
  type Caller,
  type Choice,
  Dismissed,
  type FormField,
  type Question,
  type QuestionForm,
} from "../../calls/caller.ts";
import { isObject, type JsonObject, own } from "../../core/json.ts";
import { printable, printableLine } from "../../core/printable.ts";
import { habitsOf, type Peer } from "./client.ts";

/** How long a form may stay unanswered. */
export const ANSWER_MS = 10 * 60_000;

/** A longer prompt goes in several forms, since clients drop a connection that sends too large a message. */
const FORM_CHARACTERS = 500_000;
/** Nobody has read a form that is answered sooner. */
const UNREAD_MS = 1_500;
const NEXT_PAGE: Choice = { answer: "view", key: "v", label: "view the next part" };

export type Form = ElicitRequestFormParams;

/** Shows a form and returns the client's response unchecked, or `undefined` when there is none. */
export type Elicit = (form: Form, signal: AbortSignal) => Promise<unknown>;

/** Implements a caller's `confirm`, `ask` and `showForm` with elicitation forms. */
export function formPrompts(elicit: Elicit, peer: Peer = {}): Required<Pick<Caller, "confirm" | "ask" | "showForm">> {
  // Before 2025-11-25 a form has no lists, and labels its choices in another way.
  const isOld = peer.revision !== undefined && peer.revision < "2025-11-25";
  const ask: Ask = async (question) => {
    const { answer } = accepted(await elicit(questionForm(question), question.signal));
    if (typeof answer !== "string") return undefined;
    return question.options?.length ? question.options.find((option) => printableLine(option) === answer) : answer;
  };
  return {
    ask,
    async confirm({ text, choices, signal }) {
      const pages = pagesOf(text);
      for (let page = 1;; page++) {
        const hasMore = page < pages.length;
        const offered = hasMore ? [...choices.filter(({ answer }) => answer !== "view"), NEXT_PAGE] : choices;
        const heading = pages.length > 1 ? `Part ${page} of ${pages.length} of a call that needs your approval:\n` : "";
        const shownAt = performance.now();
        const response = await elicit(approvalForm(heading + pages[page - 1], offered), signal);
        if (isDismissal(response, peer, performance.now() - shownAt)) throw new Dismissed();
        const answer = offered.find((choice) => choice.answer === accepted(response).decision)?.answer ?? "no";
        if (answer !== "view" || !hasMore) return answer;
      }
    },
    async showForm(form) {
      if (isOld && form.fields.some(({ type }) => type === "array")) {
        return await (await import("../../calls/form.ts")).askEachField(ask, form);
      }
      const response = await elicit(fieldsForm(form, isOld), form.signal);
      if (!isObject(response) || response.action !== "accept") return response;
      const content = form.fields.map(({ name }) => [name, own(accepted(response), keyOf(name))]);
      return { action: "accept", content: Object.fromEntries(content) };
    },
  };
}

/** Whether the form was closed with no choice made, perhaps by a client that had nobody to show it to. */
function isDismissal(response: unknown, peer: Peer, tookMs: number): boolean {
  if (!isObject(response)) return false;
  const wasUnasked = habitsOf(peer).declinesUnasked === true && tookMs < UNREAD_MS;
  return response.action === "cancel" || (response.action === "decline" && wasUnasked);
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

/** As with a tool's question, the heading is fixed and the text is quoted. Each field's title names who asks, too. */
function fieldsForm({ tool, server, message, fields }: QuestionForm, isOld: boolean): Form {
  const asker = printableLine(server ?? tool);
  const heading = `The ${
    server ? "server" : "tool"
  } ${asker} has a form. Your answers go to it, and grant it no permission.`;
  const properties = Object.fromEntries(fields.map((field) => [keyOf(field.name), fieldSchema(asker, field, isOld)]));
  const required = fields.filter(({ isRequired }) => isRequired).map(({ name }) => keyOf(name));
  return {
    mode: "form",
    message: `${heading}\n\n${printable(message).replace(/^/gm, "> ")}`,
    requestedSchema: { type: "object", properties, required } as Form["requestedSchema"],
  };
}

/** No field of a tool's or a server's has the name by which a client may know an approval. */
function keyOf(name: string): string {
  return /^_*decision$/.test(name) ? `_${name}` : name;
}

function fieldSchema(asker: string, field: FormField, isOld: boolean): JsonObject {
  const { type, title, description, format, bounds, choices } = field;
  const common = {
    type,
    title: `${asker}: ${printableLine(title)}`,
    description: description && printableLine(description),
    default: field.default,
  };
  if (!choices) return { ...common, format, ...bounds };
  const values = choices.map(({ value }) => value);
  const labels = choices.map(({ label }) => printableLine(label));
  const hasLabels = labels.some((label, at) => label !== values[at]);
  const labelled = values.map((value, at) => ({ const: value, title: labels[at] }));
  if (type === "array") {
    return { ...common, ...bounds, items: hasLabels ? { anyOf: labelled } : { type: "string", enum: values } };
  }
  if (!hasLabels) return { ...common, enum: values };
  return { ...common, ...isOld || field.hasEnumNames ? { enum: values, enumNames: labels } : { oneOf: labelled } };
}

function accepted(response: unknown): JsonObject {
  return isObject(response) && response.action === "accept" && isObject(response.content) ? response.content : {};
}
