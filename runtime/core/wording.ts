// Pieces of messages: suggestions for a mistyped name, and plurals.

/** The candidates that `word` is likely a typo of, best first. */
export function nearest(word: string, candidates: Iterable<string>, most = 3): string[] {
  const wanted = loosen(word);
  if (wanted.length > 200) return [];
  const allowed = Math.max(1, Math.floor(wanted.length / 3));
  const scored: [number, string][] = [];
  for (const candidate of candidates) {
    const loose = loosen(candidate);
    const edits = Math.abs(loose.length - wanted.length) <= allowed ? distance(wanted, loose) : Infinity;
    if (edits <= allowed) scored.push([edits, candidate]);
    else if (wanted.length >= 3 && loose.startsWith(wanted)) scored.push([allowed + 1, candidate]);
  }
  return scored.sort((a, b) => a[0] - b[0]).slice(0, most).map(([, candidate]) => candidate);
}

/** ` Did you mean "x"?`, or nothing when no candidate is near. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const [best] = nearest(word, candidates, 1);
  return best === undefined ? "" : ` Did you mean ${JSON.stringify(best)}?`;
}

function loosen(text: string): string {
  return text.normalize("NFKD").toLowerCase().replace(/[\p{M}\s_-]/gu, "");
}

/** Edit distance, with a swap of neighbours counting as one edit. */
function distance(a: string, b: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
      if (i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]) {
        row[j] = Math.min(row[j], twoBack[j - 2] + 1);
      }
    }
    [twoBack, previous] = [previous, row];
  }
  return previous[b.length];
}

/** `1 file`, `2 files`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
