// Puts results in the order that `sort` names.
import { absoluteOf, nameOf } from "../../core/files/relative_path.ts";
import { ToolError } from "../../core/result.ts";
import { numberIn, propertyNamed, valuesOf } from "./properties.ts";
import type { Time } from "./query.ts";
import type { Candidate } from "./text_index.ts";
import { propertyKey } from "./words.ts";

const BUILT_IN = ["relevance", "name", "path", "modified", "created"] as const;

export interface Order {
  by: typeof BUILT_IN[number] | "property";
  /** As it was written, without the direction. */
  name: string;
  isDescending: boolean;
}

/** Reads `due`, `due desc` or `-due`. Brackets name a property that is called like a built-in order: `[created]`. */
export function parseSort(sort = "relevance"): Order {
  const [, minus, written, direction] = /^(-?)(.*?)(?:[ :](asc|desc)(?:ending)?)?$/is.exec(sort.trim())!;
  const name = written.trim().replace(/^\[(.*)\]$/s, "$1");
  if (name === "") {
    throw new ToolError(`sort is ${JSON.stringify(sort)}. Give ${BUILT_IN.join(", ")} or a property.`, "INVALID_INPUT");
  }
  const by = BUILT_IN.find((order) => order === written.trim().toLowerCase()) ?? "property";
  const startsHigh = by === "relevance" || by === "modified" || by === "created";
  return { by, name, isDescending: direction ? direction.toLowerCase() === "desc" : minus === "-" || startsHigh };
}

/** `notes` come best first, which decides between equals. Those without a value go last in either direction. */
export function sorted(notes: Candidate[], order: Order, workspace: string): { notes: Candidate[]; notice?: string } {
  if (order.by === "relevance") return { notes: order.isDescending ? notes : notes.toReversed() };
  const keyed = notes.map((note) => ({ note, key: sortKey(note, order, workspace) }));
  const known = keyed.filter(({ key }) => key !== undefined);
  const collator = new Intl.Collator("en", { numeric: true });
  const direction = order.isDescending ? -1 : 1;
  known.sort(({ key: a }, { key: b }) => {
    if (typeof a === "string" && typeof b === "string") return direction * collator.compare(a, b);
    if (typeof a === "number" && typeof b === "number") return direction * (a - b);
    return typeof a === "number" ? -1 : 1;
  });
  const all = [...known, ...keyed.filter(({ key }) => key === undefined)].map(({ note }) => note);
  if (known.length > 0 || notes.length === 0) return { notes: all };
  const notice = `No result has a value for ${JSON.stringify(order.name)}, so the best come first. ` +
    `sort takes ${BUILT_IN.join(", ")} or a property.`;
  return { notes: all, notice };
}

function sortKey({ path, details }: Candidate, { by, name }: Order, workspace: string): string | number | undefined {
  if (by === "modified" || by === "created") return timeOf(workspace, path, by)?.getTime();
  if (by !== "property") return by === "path" ? path : nameOf(path).replace(/\.md$/i, "");
  const [first = ""] = valuesOf(propertyNamed(details?.properties ?? {}, name));
  const key = propertyKey(first).replace(/(?<=^\d{4}-\d\d-\d\d)t/, " ");
  return key === "" ? undefined : numberIn(key) ?? key;
}

/** `path` comes from a listing, and so is not protected. A file may have gone, and some disks keep no creation time. */
export function timeOf(workspace: string, path: string, time: Time): Date | undefined {
  try {
    const { mtime, birthtime } = Deno.lstatSync(absoluteOf(workspace, path));
    return (time === "modified" ? mtime : birthtime) ?? undefined;
  } catch {
    return undefined;
  }
}

/** As dates in notes are written: ISO 8601 in the machine's time zone. */
export function localTime(time: Date): string {
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
