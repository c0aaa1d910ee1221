import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import type { Caller, Choice, FormField, Question, ServerForm } from "../../calls/caller.ts";
import { isObject, type JsonObject, own } from "../../core/json.ts";
import { printable, printableLine } from "../../core/printable.ts";

/** How long a form may stay unanswered. */
export const ANSWER_MS = 10 * 60_000;

/** A longer prompt goes in several forms, since clients drop a connection that sends too large a message. */
const FORM_CHARACTERS = 500_000;
const NEXT_PAGE: Choice = { answer: "view", key: "v", label: "view the next part" };

export type Form = ElicitRequestFormParams;

/** Shows a form and returns the client's response unchecked, or `undefined` when there is none. */
export type Elicit = (form: Form, signal: AbortSignal) => Promise<unknown>;

/** Implements a caller's `confirm`, `ask` and `showForm` with elicitation forms. */
export function formPrompts(elicit: Elicit): Required<Pick<Caller, "confirm" | "ask" | "showForm">> {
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
    async showForm(form) {
      const response = await elicit(serverForm(form), form.signal);
      if (!isObject(response) || response.action !== "accept") return response;
      const content = form.fields.map(({ name }) => [name, own(accepted(response), keyOf(name))]);
      return { action: "accept", content: Object.fromEntries(content) };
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

/** As with a tool's question, the heading is fixed and the text is quoted. Each field's title names the server too. */
function serverForm({ server, message, fields }: ServerForm): Form {
  const heading = `The server ${server} has a form. Your answers go to it, and grant it no permission.`;
  const properties = Object.fromEntries(fields.map((field) => [keyOf(field.name), fieldSchema(server, field)]));
  const required = fields.filter(({ isRequired }) => isRequired).map(({ name }) => keyOf(name));
  return {
    mode: "form",
    message: `${heading}\n\n${printable(message).replace(/^/gm, "> ")}`,
    requestedSchema: { type: "object", properties, required } as Form["requestedSchema"],
  };
}

/** No field of a server's has the name by which a client may know an approval. */
function keyOf(name: string): string {
  return /^_*decision$/.test(name) ? `_${name}` : name;
}

function fieldSchema(server: string, field: FormField): JsonObject {
  const { type, title, description, format, bounds, choices } = field;
  const common = {
    type,
    title: `${server}: ${printableLine(title)}`,
    description: description && printableLine(description),
    default: field.default,
  };
  if (!choices) return { ...common, format, ...bounds };
  const values = choices.map(({ value }) => value);
  const labels = choices.map(({ label }) => printableLine(label));
  const hasLabels = labels.some((label, at) => label !== values[at]);
  if (type !== "array") return { ...common, enum: values, ...hasLabels && { enumNames: labels } };
  const labelled = values.map((value, at) => ({ const: value, title: labels[at] }));
  return { ...common, ...bounds, items: hasLabels ? { anyOf: labelled } : { type: "string", enum: values } };
}

function accepted(response: unknown): JsonObject {
  return isObject(response) && response.action === "accept" && isObject(response.content) ? response.content : {};
}
