// "toolcrib/search": answers questions about a vault from SQLite indexes in the tool's cache folder.
import { ToolError } from "../../core/result.ts";
import type { ToolContext } from "../context.ts";
import { joinNotices, type ListPage, pageFrom, pageOf, type Paging, type SkippedFile } from "../lists.ts";
import { queryIndex } from "./note_index.ts";
import { parseQuery } from "./query.ts";
import { countTags, DEEPEST_PARENT, TAG_INDEX, type TagCount } from "./tag_index.ts";
import { matchingNotes, type Snippet, snippetsOf, TEXT_INDEX } from "./text_index.ts";

interface NoteMatch {
  path: string;
  /** The lines that show the most of the query. */
  snippets: Snippet[];
}

interface SearchPage<Item> extends ListPage<Item> {
  /** The first few notes that could not be indexed, if there are any. */
  skipped?: SkippedFile[];
}

/** One page of the notes that match `query`, best first. The query has the syntax of the search_notes tool. */
export async function searchNotes(ctx: ToolContext, query: string, paging: Paging): Promise<SearchPage<NoteMatch>> {
  const terms = parseQuery(query);
  if (terms.length === 0) {
    const message = `${JSON.stringify(query)} has no word or filter. To find punctuation, use search_files.`;
    throw new ToolError(message, "INVALID_INPUT");
  }
  const { found, skipped, notice } = await queryIndex(ctx, TEXT_INDEX, (db) => matchingNotes(db, terms, paging));
  const notes: NoteMatch[] = [];
  for (const path of found.paths) {
    // A note that is deleted during the call must not fail it.
    const text = await ctx.files.readText(path).catch(() => "");
    notes.push({ path, snippets: snippetsOf(text, terms) });
  }
  const page = pageFrom(notes, paging.offset, found.total);
  return { ...page, skipped, notice: joinNotices(page.notice, notice) };
}

/** One page of the vault's tags, or of `under` and the tags nested in it. */
export async function listTags(
  ctx: ToolContext,
  { under, sort = "name" }: { under?: string; sort?: "name" | "count" },
  paging: Paging,
): Promise<SearchPage<TagCount>> {
  const { found, skipped, notice } = await queryIndex(ctx, TAG_INDEX, (db) => countTags(db, sort, under));
  const page = pageOf(found, paging);
  const isAnyTooDeep = page.items.some(({ tag }) => tag.split("/").length > DEEPEST_PARENT + 1);
  const depthNotice = isAnyTooDeep && `A tag's parents are listed only to a depth of ${DEEPEST_PARENT}.`;
  return { ...page, skipped, notice: joinNotices(page.notice, notice, depthNotice) };
}
