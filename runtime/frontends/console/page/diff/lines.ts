// A unified diff as the lines that the page draws.
import { diffWordsWithSpace } from "diff";

export interface DiffLine {
  /** "note" is a hunk's header, or a remark such as that the last line has no line end. */
  kind: "same" | "removed" | "added" | "note";
  text: string;
  oldNumber?: number;
  newNumber?: number;
  /** The line that this one replaces, or is replaced by. */
  partner?: DiffLine;
}

export interface Piece {
  text: string;
  changed: boolean;
}

type Run = Record<"removed" | "added" | "others", DiffLine[]>;

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;
const LONGEST_COMPARED = 5000;
const MOST_PAIRS_TRIED = 400;

/**
 * Every line after the file's header is kept. A strict parser would refuse a patch in which a secret of several lines
 * has been redacted, because its counts no longer fit.
 */
export function linesOf(patch: string): DiffLine[] {
  const written = patch.replace(/^--- [^\n]*\n\+\+\+ [^\n]*\n/, "").split("\n");
  if (written.at(-1) === "") written.pop();
  let [oldNumber, newNumber] = [1, 1];
  const lines = written.map((line): DiffLine => {
    const text = line.slice(1);
    if (line[0] === " ") return { kind: "same", text, oldNumber: oldNumber++, newNumber: newNumber++ };
    if (line[0] === "-") return { kind: "removed", text, oldNumber: oldNumber++ };
    if (line[0] === "+") return { kind: "added", text, newNumber: newNumber++ };
    const hunk = HUNK.exec(line);
    if (hunk) [oldNumber, newNumber] = [Number(hunk[1]), Number(hunk[2])];
    return { kind: "note", text: line };
  });
  dropCommonReturns(lines);
  runsOf(lines).forEach(pairUp);
  return lines;
}

/** A file with CRLF throughout reads like any other. Mixed line ends stay visible. */
function dropCommonReturns(lines: DiffLine[]): void {
  const ended = lines.filter((line, index) => line.kind !== "note" && !isUnended(lines[index + 1]));
  if (ended.every(({ text }) => text.endsWith("\r"))) ended.forEach((line) => line.text = line.text.slice(0, -1));
}

function isUnended(next: DiffLine | undefined): boolean {
  return next?.kind === "note" && next.text.startsWith("\\");
}

/** The lines in runs: each is some that are removed and then some that are added, or one other line. */
function runsOf(lines: DiffLine[]): Run[] {
  const runs: Run[] = [];
  for (const line of lines) {
    const side = line.kind === "removed" || line.kind === "added" ? line.kind : "others";
    const last = runs.at(-1);
    const isOpen = last && last.removed.length + last.added.length > 0;
    const goesOn = side === "added" || isUnended(line) || (side === "removed" && last?.added.length === 0);
    if (!isOpen || !goesOn) runs.push({ removed: [], added: [], others: [] });
    runs.at(-1)![side].push(line);
  }
  return runs;
}

/** Each line of the shorter side goes with the one on the longer side that is most like it, in order. */
function pairUp({ removed, added }: Run): void {
  const [fewer, more] = removed.length <= added.length ? [removed, added] : [added, removed];
  let spare = fewer.length * more.length <= MOST_PAIRS_TRIED ? more.length - fewer.length : 0;
  let next = 0;
  for (const line of fewer) {
    const scores = spare > 0 ? more.slice(next, next + spare + 1).map((other) => likeness(line, other)) : [0];
    const skipped = scores.indexOf(Math.max(...scores));
    const partner = more[next + skipped];
    [line.partner, partner.partner] = [partner, line];
    next += skipped + 1;
    spare -= skipped;
  }
}

/** The share of their words that two lines have in common. */
function likeness(...lines: DiffLine[]): number {
  const [one, other] = lines.map(({ text }) => new Set(text.slice(0, 500).match(/[\p{L}\p{N}]+/gu)));
  return one.intersection(other).size / (one.union(other).size || 1);
}

/** The rows of a side-by-side diff: the old line, and the new. */
export function sideBySideRows(lines: DiffLine[]): [DiffLine | undefined, DiffLine | undefined][] {
  const rows: [DiffLine | undefined, DiffLine | undefined][] = [];
  for (const { removed, added, others } of runsOf(lines)) {
    for (let [left, right] = [0, 0]; left < removed.length || right < added.length;) {
      if (removed[left] && !removed[left].partner) rows.push([removed[left++], undefined]);
      else if (!added[right].partner) rows.push([undefined, added[right++]]);
      else rows.push([removed[left++], added[right++]]);
    }
    for (const line of others) rows.push([line, line]);
  }
  return rows;
}

/** A line in pieces, with the words that its partner lacks marked. Nothing if the two have too little in common. */
export function piecesOf({ kind, text, partner }: DiffLine): Piece[] | undefined {
  if (!partner || Math.max(text.length, partner.text.length) > LONGEST_COMPARED) return;
  const [before, after] = kind === "removed" ? [text, partner.text] : [partner.text, text];
  const parts = diffWordsWithSpace(before, after, { maxEditLength: 100 });
  if (!parts) return;
  const common = parts.filter((part) => !part.added && !part.removed).map(({ value }) => value.trim()).join("");
  if (common.length < Math.min(before.trim().length, after.trim().length) / 3) return;
  const own = parts.filter((part) => kind === "removed" ? !part.added : !part.removed);
  const isChanged = (index: number) => Boolean(own[index]?.added || own[index]?.removed);
  // A space between two changed words is marked with them, so that they read as one phrase.
  return own.map(({ value }, index) => ({
    text: value,
    changed: isChanged(index) || (value === " " && isChanged(index - 1) && isChanged(index + 1)),
  }));
}
