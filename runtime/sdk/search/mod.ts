// "toolcrib/search": answers questions about a vault from SQLite indexes in the tool's cache folder.
import { didYouMean } from "../../core/wording.ts";
import type { ToolContext } from "../context.ts";
import { joinNotices, type ListPage, pageFrom, pageOf, type Paging, type SkippedFile } from "../lists.ts";
import { Matcher } from "./matcher.ts";
import { queryIndex } from "./note_index.ts";
import { parseQuery } from "./parse_query.ts";
import { propertyNamed } from "./properties.ts";
import { type Query, termsIn, wantedIn } from "./query.ts";
import type { Snippet } from "./snippets.ts";
import { localTime, parseSort, sorted, timeOf } from "./sorting.ts";
import { countTags, DEEPEST_PARENT, TAG_INDEX, type TagCount } from "./tag_index.ts";
import { lookUp, TEXT_INDEX, unknownProperties } from "./text_index.ts";

type NoteMatch = {
  path: string;
  /** The lines that show the most of the query. */
  snippets: Snippet[];
  /** Of the properties that were asked for or sorted by, those that the note has. */
  properties?: Record<string, unknown>;
  /** Each is there if the query or the order uses it. */
  modified?: string;
  created?: string;
};

interface SearchPage<Item> extends ListPage<Item> {
  /** The first few notes that could not be indexed, if there are any. */
  skipped?: SkippedFile[];
}

/** One page of the notes that match a query. The query and the options are those of the search_notes tool. */
export async function searchNotes(
  ctx: ToolContext,
  written: string,
  { offset, limit }: Paging,
  { sort, properties = [] }: { sort?: string; properties?: string[] } = {},
): Promise<SearchPage<NoteMatch>> {
  const { query, foreign } = parseQuery(written);
  const order = parseSort(sort);
  const names = order.by === "property" ? [...properties, order.name] : properties;
  const times = (["modified", "created"] as const).filter((time) =>
    order.by === time || termsIn(query).some((term) => term.kind === "time" && term.time === time)
  );
  const { found, skipped = [], notice } = await queryIndex(
    ctx,
    TEXT_INDEX,
    (db) => ({ ...lookUp(db, query, names.length > 0), ...unknownProperties(db, query) }),
  );
  const matcher = await Matcher.for(ctx, query, found.hits);
  const matches = (await matcher.filter(found.candidates, found.undecided)).concat(await matcher.attachments());
  const { notes, notice: orderNotice } = sorted(matches, order, ctx.workspace);

  const items: NoteMatch[] = [];
  for (const note of notes.slice(offset, offset + limit)) {
    const item: NoteMatch = { path: note.path, snippets: await matcher.snippets(note) };
    const values = names.map((name) => [name, propertyNamed(note.details?.properties ?? {}, name)]);
    if (names.length > 0) item.properties = Object.fromEntries(values.filter(([, value]) => value !== undefined));
    for (const time of times) {
      const date = timeOf(ctx.workspace, note.path, time);
      if (date) item[time] = localTime(date);
    }
    items.push(item);
  }
  const page = pageFrom(items, offset, notes.length);
  const hint = foreignNotice(foreign) ?? unknownNotice(found) ?? (notes.length === 0 && wholeValueNotice(query));
  const allSkipped = [...skipped, ...matcher.skipped];
  return {
    ...page,
    skipped: allSkipped.length > 0 ? allSkipped : undefined,
    notice: joinNotices(hint, orderNotice, page.notice, notice),
  };
}

function foreignNotice(foreign: string[]): string | undefined {
  if (foreign.length === 0) return;
  return `Not search syntax, and so taken as text: ${foreign.join(", ")}. Terms must all match unless OR joins them, ` +
    "-term excludes, a property is [name:value] or [name:>5], and a /regex/ does what a wildcard would.";
}

function unknownNotice({ unknown, known }: ReturnType<typeof unknownProperties>): string | undefined {
  return joinNotices(
    ...unknown.map((name) => `No note has the property ${JSON.stringify(name)}.${didYouMean(name, known)}`),
  );
}

/** Obsidian also finds a part of a value, so its users expect that. */
function wholeValueNotice(query: Query): string | undefined {
  const hasValue = wantedIn(query).some((term) => term.kind === "property" && term.value?.kind === "text");
  return hasValue ? "A property's value must match as a whole. [name:/text/] finds a part of it." : undefined;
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
