// A form that a mounted server raises during a call. It is rebuilt from the few keywords that forms may have, so that
// no pattern or reference of the server's reaches a client.
import { withoutSecrets } from "../audit/secrets.ts";
import { type FormAnswer, NO_ANSWER, type OpenCall } from "../catalog/mounted/open_calls.ts";
import { untilAborted } from "../core/async.ts";
import { isObject, isStringList, type JsonObject, own } from "../core/json.ts";
import type { CallResult } from "../core/result.ts";
import type { Deadline } from "../sandbox/process/exchange.ts";
import { type Call, secretsOf } from "./call.ts";
import type { Ask, FormField, FormValue, ServerForm } from "./caller.ts";

/** The call's clock stands still during a form, so a server could otherwise keep a call open for ever. */
const MOST_FORMS = 100;
const LONGEST_FORM = 200_000;
const MOST_TRIES = 3;
const TYPES = ["string", "number", "integer", "boolean", "array"] as const;
const FORMATS = ["email", "uri", "date", "date-time"];
const BOUNDS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"] as const;

/** Puts the forms of one call to its caller. */
export class FormRelay implements OpenCall, Disposable {
  readonly person: string;
  readonly #ended = new AbortController();
  #count = 0;
  #whyMissed?: string;

  constructor(private readonly call: Call, private readonly deadline: Deadline) {
    // Over HTTP, the 2026 clients of one token share a session.
    this.person = call.caller.frontend === "mcp-http" ? crypto.randomUUID() : call.caller.session;
  }

  hold<T>(wait: () => Promise<T>): Promise<T> {
    return this.deadline.hold(wait);
  }

  async answer(sent: JsonObject, withdrawn: AbortSignal): Promise<FormAnswer> {
    const { caller: { showForm, ask }, tool, subject } = this.call;
    const signal = AbortSignal.any([withdrawn, this.#ended.signal]);
    const show = showForm ?? (ask && ((form: ServerForm) => askEachField(ask, subject.name, form)));
    if (!show) return this.#miss("this client cannot show one");
    if (++this.#count > MOST_FORMS) return this.#miss(`one call may have ${MOST_FORMS}`);
    const read = readForm(sent);
    if (!read) return this.#miss("it is too long, or is not a message with plain fields");
    const form = { ...withoutSecrets(read, secretsOf(this.call)), server: tool.manifest.mounted!.server, signal };
    const answer = await untilAborted(Promise.try(show, form).catch(() => undefined), signal);
    return checkedAnswer(answer, form.fields);
  }

  missedForm(): void {
    this.#miss("other calls were open, and the server did not say whose it was. Repeat the call when they have ended");
  }

  /** `result`, with a word on any form that nobody saw. */
  noted(result: CallResult): CallResult {
    if (this.#whyMissed === undefined) return result;
    const note = `A form of the server's was not shown, since ${this.#whyMissed}.`;
    if (!result.success) return { ...result, error: `${result.error}\n${note}` };
    return { ...result, notice: result.notice ? `${result.notice} ${note}` : note };
  }

  [Symbol.dispose](): void {
    this.#ended.abort();
  }

  #miss(why: string): FormAnswer {
    this.#whyMissed = why;
    return NO_ANSWER;
  }
}

function readForm({ mode = "form", message, requestedSchema: schema }: JsonObject) {
  if (mode !== "form" || typeof message !== "string" || !isObject(schema)) return undefined;
  const required = new Set(isStringList(schema.required) ? schema.required : []);
  const fields = Object.entries(isObject(schema.properties) ? schema.properties : {})
    .map(([name, field]) => readField(name, field, required.has(name)));
  if (!fields.every((field) => field !== undefined)) return undefined;
  const form = { message, fields };
  return JSON.stringify(form).length > LONGEST_FORM ? undefined : form;
}

function readField(name: string, schema: unknown, isRequired: boolean): FormField | undefined {
  if (!isObject(schema)) return undefined;
  const type = TYPES.find((one) => one === schema.type);
  const choices = choicesOf(type === "array" ? schema.items : schema);
  if (!type || (type === "array" && !choices)) return undefined;
  const bounds = BOUNDS.filter((keyword) => Number.isFinite(schema[keyword])).map((key) => [key, schema[key]]);
  const field: FormField = {
    name,
    type,
    isRequired,
    title: typeof schema.title === "string" ? schema.title : name,
    description: typeof schema.description === "string" ? schema.description : undefined,
    format: FORMATS.find((format) => format === schema.format),
    bounds: Object.fromEntries(bounds),
    choices,
  };
  return fits(schema.default, field) ? { ...field, default: schema.default } : field;
}

function choicesOf(schema: unknown): FormField["choices"] {
  if (!isObject(schema)) return undefined;
  const { enum: values, enumNames, oneOf = schema.anyOf } = schema;
  const labels = isStringList(enumNames) ? enumNames : [];
  if (isStringList(values)) return values.map((value, at) => ({ value, label: labels[at] ?? value }));
  if (!Array.isArray(oneOf)) return undefined;
  return oneOf.filter(isObject).flatMap(({ const: value, title }) =>
    typeof value === "string" ? [{ value, label: typeof title === "string" ? title : value }] : []
  );
}

function fits(value: unknown, { type, choices, bounds }: FormField): value is FormValue {
  const isWithin = (size: number, least = -Infinity, most = Infinity) => size >= least && size <= most;
  const isChoice = (text: string) => choices?.some((choice) => choice.value === text) ?? true;
  if (type === "boolean") return typeof value === "boolean";
  if (type === "array") {
    return isStringList(value) && value.every(isChoice) && isWithin(value.length, bounds.minItems, bounds.maxItems);
  }
  if (type === "string") {
    return typeof value === "string" && isChoice(value) &&
      isWithin([...value].length, bounds.minLength, bounds.maxLength);
  }
  const isNumber = type === "integer" ? Number.isInteger(value) : Number.isFinite(value);
  return isNumber && isWithin(value as number, bounds.minimum, bounds.maximum);
}

/** The server gets its own fields and nothing else. Whether their values will do is for it to say. */
function checkedAnswer(answer: unknown, fields: FormField[]): FormAnswer {
  if (!isObject(answer)) return NO_ANSWER;
  if (answer.action !== "accept") return answer.action === "decline" ? { action: "decline" } : NO_ANSWER;
  const given = isObject(answer.content) ? answer.content : {};
  const content = fields.flatMap(({ name }) => {
    const value = own(given, name);
    return ["string", "number", "boolean"].includes(typeof value) || isStringList(value) ? [[name, value]] : [];
  });
  return { action: "accept", content: Object.fromEntries(content) };
}

/** For a caller that has only plain questions. The first is whether to answer at all, so silence accepts nothing. */
async function askEachField(ask: Ask, tool: string, form: ServerForm): Promise<FormAnswer> {
  const { server, message, fields, signal } = form;
  const put = async (question: string, options?: string[]) =>
    signal.aborted ? undefined : await ask({ tool, server, question, ...options && { options }, signal });
  const action = (await put(message, ["accept", "decline"]))?.toLowerCase();
  if (action !== "accept") return action === "decline" ? { action } : NO_ANSWER;
  const content: [string, FormValue][] = [];
  for (const field of fields) {
    const options = field.type === "boolean" ? ["yes", "no"] : field.type === "array" ? undefined : labelsOf(field);
    for (let tries = 1;; tries++) {
      const typed = await put(`${tries > 1 ? "That answer does not fit.\n" : ""}${questionFor(field)}`, options);
      const value = typed ? valueOf(typed, field) : field.default;
      if (fits(value, field)) content.push([field.name, value]);
      if (fits(value, field) || (!typed && !field.isRequired)) break;
      if (!typed || tries === MOST_TRIES) return NO_ANSWER;
    }
  }
  return { action, content: Object.fromEntries(content) };
}

function labelsOf({ choices }: FormField): string[] | undefined {
  return choices?.map(({ label }) => label);
}

function questionFor(field: FormField): string {
  const { title, description, type, format, bounds, isRequired } = field;
  const hints = [
    type === "array" && `any of these, with commas between: ${labelsOf(field)?.join(", ")}`,
    (type === "number" || type === "integer") && type,
    format,
    ...Object.entries(bounds).map(([keyword, bound]) => `${keyword} ${bound}`),
    field.default === undefined ? !isRequired && "optional" : `default ${field.default}`,
  ].filter(Boolean);
  return [hints.length > 0 ? `${title} (${hints.join("; ")})` : title, description].filter(Boolean).join("\n");
}

function valueOf(typed: string, { type, choices }: FormField): unknown {
  const chosen = (text: string) => choices?.find(({ label }) => label === text)?.value ?? text;
  if (type === "string") return chosen(typed);
  if (type === "array") return typed.split(",").map((item) => chosen(item.trim()));
  if (type !== "boolean") return typed.trim() === "" ? undefined : Number(typed);
  if (/^(y|yes|true)$/i.test(typed)) return true;
  return /^(n|no|false)$/i.test(typed) ? false : undefined;
}
