import { isObject } from "./json.ts";
import { type Success, ToolError } from "./result.ts";

const encoder = new TextEncoder();
const SHORTEST_CUT_TEXT = 200;

/** The outcome with `json` as its data, cut to `limit` bytes if need be. The data keeps its shape, and says so. */
export function fitted(outcome: Success, json: string, limit: number): Success {
  const data: unknown = JSON.parse(json);
  if (fits(json, limit)) return { ...outcome, data };
  let best: unknown;
  // The largest allowance, for the characters of each text and the items of each list, that fits.
  for (let low = 1, high = limit; low <= high;) {
    const allowance = (low + high) >> 1;
    const candidate = cut(data, allowance);
    if (fits(JSON.stringify(candidate), limit)) [best, low] = [candidate, allowance + 1];
    else high = allowance - 1;
  }
  const size = `The result had ${encoder.encode(json).length} bytes, and the limit is ${limit}.`;
  if (best === undefined) throw new ToolError(`${size} Ask for less at a time.`, "LIMIT");
  const notice = `${size} Its longest texts and lists are cut. Ask for less at a time.`;
  return { ...outcome, data: best, notice: outcome.notice ? `${outcome.notice} ${notice}` : notice };
}

function fits(json: string, limit: number): boolean {
  return json.length * 3 <= limit || (json.length <= limit && encoder.encode(json).length <= limit);
}

function cut(value: unknown, allowance: number): unknown {
  if (Array.isArray(value)) return value.slice(0, allowance).map((item) => cut(item, allowance));
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cut(item, allowance)]));
  }
  const kept = Math.max(allowance, SHORTEST_CUT_TEXT);
  if (typeof value !== "string" || value.length <= kept) return value;
  return `${value.slice(0, kept).toWellFormed()}\n[cut: ${value.length - kept} more characters]`;
}
