// A form of a tool's or of a mounted server's. It is rebuilt from the few keywords that forms may have, so that no
// pattern or reference of theirs reaches a client.
import { type FormAnswer, NO_ANSWER } from "../catalog/mounted/open_calls.ts";
import { untilAborted } from "../core/async.ts";
import { isObject, isStringList, type JsonObject, own } from "../core/json.ts";
import type { Ask, Caller, FormField, FormValue, QuestionForm } from "./caller.ts";

const LONGEST_FORM = 200_000;
const MOST_TRIES = 3;
const TYPES = ["string", "number", "integer", "boolean", "array"] as const;
const FORMATS = ["email", "uri", "date", "date-time"];
const BOUNDS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"] as const;

/** Shows the form, or else asks for each of its fields. */
export async function putForm({ showForm, ask }: Caller, form: QuestionForm): Promise<FormAnswer> {
  const show = async () => await (showForm ? showForm(form) : ask && askEachField(ask, form));
  return checkedAnswer(await untilAborted(show().catch(() => undefined), form.signal), form.fields);
}

/** Reads the parameters of an MCP elicitation. If they are no form, it gives what is wrong with them. */
export function readForm(
  { mode = "form", message, requestedSchema: schema }: JsonObject,
): Pick<QuestionForm, "message" | "fields"> | string {
  if (mode !== "form" || typeof message !== "string" || !isObject(schema)) return "it needs a message and a schema";
  const required = new Set(isStringList(schema.required) ? schema.required : []);
  const fields: FormField[] = [];
  for (const [name, written] of Object.entries(isObject(schema.properties) ? schema.properties : {})) {
    const field = readField(name, written, required.has(name));
    if (!field) return `${JSON.stringify(name)} is not a text, a number, a boolean, a choice or a list of choices`;
    fields.push(field);
  }
  const form = { message, fields };
  return JSON.stringify(form).length > LONGEST_FORM ? `it has more than ${LONGEST_FORM} characters` : form;
}

function readField(name: string, schema: unknown, isRequired: boolean): FormField | undefined {
  if (!isObject(schema)) return undefined;
  const choices = choicesOf(schema.type === "array" ? schema.items : schema);
  // zod gives a union of literals no type.
  const type = TYPES.find((one) => one === (schema.type ?? (choices?.length ? "string" : undefined)));
  if (!type || (type === "array" && !choices)) return undefined;
  // It also bounds every integer by what a double holds, which tells a person nothing.
  const isBound = (value: unknown) => typeof value === "number" && Math.abs(value) < Number.MAX_SAFE_INTEGER;
  const bounds = BOUNDS.filter((keyword) => isBound(schema[keyword])).map((keyword) => [keyword, schema[keyword]]);
  const field: FormField = {
    name,
    type,
    isRequired,
    title: typeof schema.title === "string" ? schema.title : name,
    description: typeof schema.description === "string" ? schema.description : undefined,
    format: FORMATS.find((format) => format === schema.format),
    bounds: Object.fromEntries(bounds),
    choices,
    ...isStringList(schema.enumNames) && { hasEnumNames: true },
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

/** Whoever asked gets its own fields and nothing else. Whether their values will do is for it to say. */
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
export async function askEachField(ask: Ask, form: QuestionForm): Promise<FormAnswer> {
  const { tool, server, message, fields, signal } = form;
  const put = async (question: string, options?: string[]) =>
    signal.aborted
      ? undefined
      : await ask({ tool, ...server && { server }, question, ...options && { options }, signal });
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
