// Compares properties, paths and tags with the terms of a query.
import { composed } from "../text/user_regex.ts";
import { type Comparison, holds, type Query, type Term, type Text } from "./query.ts";
import { fold, propertyKey } from "./words.ts";

const NUMBER = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)$/;
const DATE = /^\d{4}-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12]\d|3[01])(?:T\d\d:\d\d(?::\d\d)?)?)?$/;

/** A property's value as texts, one for each item of a list. */
export function valuesOf(value: unknown): string[] {
  if (value === null || value === undefined) return [];
  return typeof value === "object" ? Object.values(value).flatMap(valuesOf) : [String(value)];
}

/** The value of the property that has this name, in this case if there is one, and otherwise in any. */
export function propertyNamed(properties: Record<string, unknown>, name: string): unknown {
  if (Object.hasOwn(properties, name)) return properties[name];
  const key = propertyKey(name);
  return Object.entries(properties).find(([other]) => propertyKey(other) === key)?.[1];
}

/** The form in which a term and what it is looked for in are compared. */
export function keyOf(text: string, field: Text["field"], matchCase: boolean): string {
  if (field === "property") return propertyKey(text, matchCase);
  return (matchCase ? text.normalize("NFC") : fold(text)).replace(field === "tag" ? /^#|\/$/g : /^\.?\//, "");
}

export function hasProperty(properties: Record<string, unknown>, name: Query, value?: Query): boolean {
  const meets = (query: Query, given: unknown) =>
    holds(query, (term) => term.kind === "null" ? given === null : valuesOf(given).some((item) => fits(item, term)));
  return Object.entries(properties).some(([key, given]) => meets(name, key) && (!value || meets(value, given)));
}

/** Whether one path, file name, tag or value meets a term. */
export function fits(subject: string, term: Term): boolean {
  if (term.kind === "regex") return term.pattern.test(composed(subject));
  if (term.kind === "comparison") return compares(propertyKey(subject), term);
  if (term.kind !== "text") return false;
  const key = keyOf(subject, term.field, term.matchCase);
  if (term.field === "property") return key === term.key;
  return term.field === "tag" ? `${key}/`.startsWith(`${term.key}/`) : key.includes(term.key);
}

export function isComparable(operand: string): boolean {
  return NUMBER.test(operand) || DATE.test(operand);
}

export function numberIn(value: string): number | undefined {
  return NUMBER.test(value) ? Number(value) : undefined;
}

/** A date is compared only as far as the operand goes, so any time on a day is `<=` that day. */
export function compares(value: string, { operator, operand }: Comparison): boolean {
  const isDate = /^\d{4}-\d\d/.test(value) && /^\d{4}(-|$)/.test(operand);
  const [left, right] = isDate
    ? [value.slice(0, operand.length).replace(/[ t]/, "T"), operand]
    : [numberIn(value), numberIn(operand)];
  if (left === undefined || right === undefined) return false;
  if (left === right) return operator.endsWith("=");
  return left < right === operator.startsWith("<");
}
