import { structuredPatch } from "npm:diff@10.0.1";
import { type Change, Draft, type Entry } from "../core/files/draft.ts";
import { decodeText, detectEncoding, type TextEncoding, UTF8 } from "../core/files/encoding.ts";
import { absoluteOf, isAbsolute } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { printableLine } from "../core/printable.ts";
import { counted } from "../core/wording.ts";

const LARGEST_COMPARED = 16 * 2 ** 20;
const COMPARE_MS = 300;
const SMALL_BYTES = 16 * 1024;
const LISTED_CHANGES = 200;

interface Decoded {
  text: string;
  encoding: TextEncoding;
  bytes: Uint8Array;
}

export interface Effort {
  timeout: number;
  largest: number;
}

/** A draft's changes for a person: a line for each change, and then a unified diff of the writes. */
export interface Diff {
  /** Cut to fit a prompt. */
  brief: string;
  /** Gives all of it. Absent if `brief` leaves nothing out. */
  whole?: () => string;
}

export interface Described {
  line: string;
  patch: string;
  /** Set for a file that was too large to compare at once. It compares the file on demand. */
  inFull?: () => Described;
}

/** Only the brief form. */
export function diffOf(draft: Draft): string {
  return compare(draft).brief;
}

export function compare(draft: Draft, clean?: (text: string) => string): Diff {
  return fitToPrompt(describe(draft), clean);
}

/** `clean` rewrites the text before it is cut. */
export function fitToPrompt(described: Described[], clean: (text: string) => string = (text) => text): Diff {
  const cleaned = ({ line, patch }: Described) => ({ line: clean(line), patch: clean(patch) });
  const shown = described.map(cleaned);
  const summary = shown.map(({ line }) => line);
  const unlisted = summary.splice(LISTED_CHANGES);
  for (const [verb, lines] of Map.groupBy(unlisted, (line) => line.split(" ", 1)[0])) {
    summary.push(`and ${lines.length} more to ${verb}`);
  }
  const patches = patchesOf(shown);
  const fits = patches.reduce((sum, patch) => sum + patch.length, 0) <= LIMITS.diffCharacters;
  const brief = asLines([...summary, ...fits ? patches : cut(patches)]);
  if (fits && unlisted.length === 0 && !described.some(({ inFull }) => inFull)) return { brief };
  const whole = () => {
    const all = described.map(({ inFull }, i) => inFull ? cleaned(inFull()) : shown[i]);
    return asLines([...all.map(({ line }) => line), ...patchesOf(all)]);
  };
  return { brief, whole };
}

function patchesOf(described: Described[]): string[] {
  return described.map(({ patch }) => patch).filter(Boolean);
}

function asLines(lines: string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

function describe({ root, changes }: Draft): Described[] {
  const draft = new Draft(root);
  const effort = effortBudget();
  return changes.map((change) => {
    const described = change.op === "write"
      ? describeWrite(draft, change.path, change.data, effort())
      : { line: summaryOf(draft, change), patch: "" };
    draft.apply(change);
    return described;
  });
}

/** Once the time is spent only small files are still compared, so that many large ones cannot hold up the prompt. */
export function effortBudget(): () => Effort {
  const deadline = performance.now() + 10 * COMPARE_MS;
  return () =>
    performance.now() < deadline
      ? { timeout: COMPARE_MS, largest: LARGEST_COMPARED }
      : { timeout: 1, largest: SMALL_BYTES };
}

function summaryOf(draft: Draft, change: Change): string {
  const path = printableLine(change.path);
  if (change.op === "mkdir") return `create folder ${path}`;
  if (!("from" in change)) return `delete ${path} (${extent(draft, change.path)})`;
  if (isAbsolute(change.from)) return `restore ${path} (${extent(draft, change.from)})`;
  return `${change.op} ${printableLine(change.from)} to ${path} (${extent(draft, change.from)})`;
}

export function describeWrite(draft: Draft, path: string, after: Uint8Array, effort: Effort): Described {
  const entry = draft.get(path);
  const read = (largest: number) => bytesOf(draft.root, entry, largest);
  const before = read(effort.largest);
  const described = describeContents(printableLine(path), before, after, effort);
  if (Math.max(sizeOf(before), after.length) <= effort.largest) return described;
  const largest = Math.max(LIMITS.wholeFileBytes, after.length);
  const inFull = () => describeContents(printableLine(path), read(largest), after, { timeout: 1, largest });
  return { ...described, inFull };
}

function sizeOf(bytes: Uint8Array | number | undefined): number {
  return typeof bytes === "number" ? bytes : bytes?.length ?? 0;
}

export function describeContents(
  path: string,
  before: Uint8Array | number | undefined,
  after: Uint8Array,
  { timeout, largest }: Effort,
): Described {
  const verb = before === undefined ? "create" : "change";
  const [old, now] = [textOf(before ?? new Uint8Array(), largest), textOf(after, largest)];
  const size = sizeOf(before);
  if (!old || !now) return { line: `${verb} ${path} (${size} bytes become ${after.length}; not compared)`, patch: "" };
  const hunks = hunksBetween(old.text, now.text, timeout);
  const count = (sign: string) => hunks.reduce((sum, { lines }) => sum + lines.filter((l) => l[0] === sign).length, 0);
  const notes = before instanceof Uint8Array && size > 0 && after.length > 0 ? invisibleChanges(old, now) : [];
  const totals = `${counted(count("+"), "line")} added, ${count("-")} removed`;
  const line = `${verb} ${path} (${[totals, ...notes].join("; ")})`;
  if (hunks.length === 0) return { line, patch: "" };
  const range = (start: number, lines: number) => `${lines === 0 ? start - 1 : start},${lines}`;
  const body = hunks.map((hunk) =>
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join("\n")}`
  );
  return {
    line,
    patch: [`--- ${before === undefined ? "/dev/null" : `a/${path}`}`, `+++ b/${path}`, ...body].join("\n"),
  };
}

function hunksBetween(before: string, after: string, timeout: number) {
  if (before === after) return [];
  if (before === "" || after === "") return [replacement(before, after)];
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout });
  return patch?.hunks ?? [replacement(before, after)];
}

/** One hunk for all between the common start and the common end, for texts too different to compare in time. */
function replacement(before: string, after: string) {
  const [old, now] = [before, after].map((text) => text === "" ? [] : text.split(/(?<=\n)/));
  let start = 0;
  while (start < old.length && old[start] === now[start]) start++;
  while (Math.min(old.length, now.length) > start && old.at(-1) === now.at(-1)) {
    [old, now].forEach((side) => side.pop());
  }
  const signed = (sign: string) => (line: string) =>
    line.endsWith("\n") ? sign + line.slice(0, -1) : `${sign}${line}\n\\ No newline at end of file`;
  const lines = old.slice(start).map(signed("-")).concat(now.slice(start).map(signed("+")));
  return {
    oldStart: start + 1,
    oldLines: old.length - start,
    newStart: start + 1,
    newLines: now.length - start,
    lines,
  };
}

/** Divides the size limit among the files, so that one long diff cannot push the others out of sight. */
function cut(patches: string[]): string[] {
  const shown = patches.slice(0, 50);
  const room = Math.floor(LIMITS.diffCharacters / shown.length);
  const kept = shown.map((patch) => {
    if (patch.length <= room) return patch;
    // Both ends, since the start of a rewrite holds only what goes, and its end what comes.
    const half = Math.floor(room / 2);
    const rest = counted(patch.slice(half, -half).split("\n").length, "more line");
    const tail = patch.slice(-half);
    const start = tail.indexOf("\n") + 1;
    // A tail that starts within a line gets "...", so that it cannot be mistaken for a whole line of the diff.
    const end = start > 0 ? tail.slice(start) : `...${tail}`;
    return `${patch.slice(0, half)}\n[cut: ${rest} of this diff not shown]\n${end}`.toWellFormed();
  });
  return shown.length === patches.length
    ? kept
    : [...kept, `[cut: ${patches.length - shown.length} more diffs not shown]`];
}

/** A file's bytes, or only their number if they are too many to compare. */
function bytesOf(root: string, entry: Entry | undefined, largest: number): Uint8Array | number | undefined {
  if (entry && "data" in entry) return entry.data;
  if (!entry || !("info" in entry)) return undefined;
  return entry.info.size > largest ? entry.info.size : Deno.readFileSync(absoluteOf(root, entry.source));
}

function textOf(bytes: Uint8Array | number, largest: number): Decoded | undefined {
  if (typeof bytes === "number" || bytes.length > largest) return undefined;
  const encoding = bytes.length === 0 ? UTF8 : detectEncoding(bytes);
  return encoding && { text: decodeText(bytes, encoding), encoding, bytes };
}

/** What changes that a diff of the text shows badly, or not at all. */
function invisibleChanges(old: Decoded, now: Decoded): string[] {
  const notes: string[] = [];
  if (nameOf(old.encoding) !== nameOf(now.encoding)) {
    notes.push(`${nameOf(old.encoding)} becomes ${nameOf(now.encoding)}`);
  } else if (old.text === now.text) {
    const same = old.bytes.length === now.bytes.length && old.bytes.every((byte, i) => byte === now.bytes[i]);
    if (!same) notes.push("damaged bytes change");
  }
  const [was, is] = [lineEndsOf(old.text), lineEndsOf(now.text)];
  if (was && is && was !== is) notes.push(`line ends ${was} become ${is}`);
  if (old.text !== now.text && old.text.replace(/\r\n?/g, "\n") === now.text.replace(/\r\n?/g, "\n")) {
    notes.push("only line ends differ");
  }
  return notes;
}

function lineEndsOf(text: string): string {
  const kinds = { CRLF: /\r\n/, LF: /(?<!\r)\n/, CR: /\r(?!\n)/ };
  return Object.entries(kinds).filter(([, pattern]) => pattern.test(text)).map(([name]) => name).join(" and ");
}

function nameOf({ charset, bom }: TextEncoding): string {
  return bom ? `${charset} with a byte order mark` : charset;
}

export function extent(draft: Draft, path: string): string {
  let files = 0;
  let bytes = 0;
  for (const [inner, kind] of draft.tree(path)) {
    if (kind === "directory") continue;
    const entry = draft.get(inner);
    files++;
    if (entry && "info" in entry) bytes += entry.info.size;
    if (entry && "data" in entry) bytes += entry.data.length;
  }
  const kind = draft.get(path)?.kind;
  if (kind === "symlink") return "a symbolic link";
  return `${kind === "directory" ? `a folder of ${counted(files, "file")}, ` : ""}${counted(bytes, "byte")}`;
}
