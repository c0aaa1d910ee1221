import { eachBlock, excerpt, linesOf } from "./_line_blocks.ts";
import type { LineFinder } from "./_line_finder.ts";
import type { Pager } from "./_list_page.ts";

export interface Match {
  path: string;
  line: number;
  text: string;
  before?: string[];
  after?: string[];
}

export interface Search {
  find: LineFinder;
  /** How many lines to give on each side of a match. */
  context: number;
  pager: Pager<Match>;
}

/** Adds the matching lines of one file to the search's page, and says whether there were any. */
export async function searchText(path: string, pieces: AsyncIterable<string>, search: Search): Promise<boolean> {
  const { find, context, pager } = search;
  const recent: string[] = [];
  let wantingMore: Match[] = [];
  let lastMatch = 0, lastLine = 0;
  await eachBlock(pieces, (block) => {
    const found = find(block.text);
    // The parts of an endless line must count once between them.
    if (block.line === lastMatch) found.delete(0);
    const shows = !pager.isFull && (found.size > 0 || (context > 0 && !block.last));
    if (!shows && wantingMore.length === 0) {
      pager.total += found.size;
      for (const index of found.keys()) lastMatch = block.line + index;
      return;
    }
    linesOf(block.text).forEach((text, index) => {
      const line = block.line + index;
      if (context > 0 && line > lastLine) {
        lastLine = line;
        if (recent.push(excerpt(text)) > context + 1) recent.shift();
        wantingMore = wantingMore.filter(({ after }) => after!.push(structuredClone(excerpt(text))) < context);
      }
      if (!found.has(index)) return;
      lastMatch = line;
      const kept = pager.add(() => ({
        path,
        line,
        text: excerpt(text, found.get(index)),
        ...context > 0 && { before: recent.slice(0, -1), after: [] },
      }));
      if (kept?.after) wantingMore.push(kept);
    });
  });
  return lastMatch > 0;
}
