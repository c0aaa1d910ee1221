import { isObject } from "../core/json.ts";

const LONGEST = 200;
/** The arguments that say most about a call, best first. */
const TELLING = ["command", "url", "query", "pattern", "path", "source", "host"];

/** What a call is about, for a list: its command, its path or the like. Give it arguments without their secrets. */
export function argumentsInBrief(args: unknown): string {
  if (!isObject(args)) return "";
  const text = [...TELLING.map((name) => args[name]), ...Object.values(args)].find((one) => typeof one === "string");
  if (typeof text !== "string") return "";
  return text.length > LONGEST ? `${text.slice(0, LONGEST - 1).toWellFormed()}…` : text;
}
