// What tools that return a list share: its pages, the files left out of it, and the notices about both.
import * as z from "npm:zod@4.6.7";

const PAGE_BYTES = 40_000;
const MOST_ITEMS = 5_000;

/** The `offset` and `limit` arguments, to spread into an input schema. */
export function pagingArgs(): { offset: z.ZodDefault<z.ZodInt>; limit: z.ZodDefault<z.ZodInt> } {
  return {
    offset: z.int().min(0).default(0).describe("Results to skip"),
    limit: z.int().min(1).default(200).describe("The most to give"),
  };
}

export interface Paging {
  offset: number;
  limit: number;
}

export interface ListPage<Item> {
  items: Item[];
  total: number;
  nextOffset?: number;
  notice?: string;
}

/** Counts every result, and keeps only those of one page. */
export class Pager<Item> {
  total = 0;
  readonly #kept: Item[] = [];
  readonly #end: number;

  constructor(private readonly paging: Paging) {
    this.#end = paging.offset + Math.min(paging.limit, MOST_ITEMS);
  }

  get isFull(): boolean {
    return this.total >= this.#end;
  }

  /** Counts a result. Only if it is on the page is it made, kept and returned. */
  add(make: () => Item): Item | undefined {
    const wanted = !this.isFull && this.total >= this.paging.offset;
    this.total++;
    if (!wanted) return;
    // A slice of a string keeps the whole of it in memory, and a clone does not.
    this.#kept.push(structuredClone(make()));
    return this.#kept.at(-1);
  }

  page(): ListPage<Item> {
    return pageFrom(this.#kept, this.paging.offset, this.total);
  }
}

export function pageOf<Item>(all: Item[], { offset, limit }: Paging): ListPage<Item> {
  return pageFrom(all.slice(offset, offset + limit), offset, all.length);
}

/** The page for `wanted`, which start at `offset` among `total`. It holds fewer if they are too large together. */
export function pageFrom<Item>(wanted: Item[], offset: number, total: number): ListPage<Item> {
  const encoder = new TextEncoder();
  let bytes = 0;
  const over = wanted.findIndex((item) => (bytes += encoder.encode(JSON.stringify(item)).length + 1) > PAGE_BYTES);
  const items = over < 0 ? wanted : wanted.slice(0, Math.max(1, over));
  const nextOffset = offset + items.length;
  if (offset >= total && total > 0) {
    return { items, total, notice: `offset ${offset} is past the last of ${total} results.` };
  }
  if (nextOffset >= total) return { items, total };
  const notice = `These are results ${
    offset + 1
  } to ${nextOffset} of ${total}. For more, call again with offset ${nextOffset}.`;
  return { items, total, nextOffset, notice };
}

/** A file that a tool passed over, and why. */
export interface SkippedFile {
  path: string;
  reason: string;
}

/** The output schema for a list of `SkippedFile`. */
export function skippedFiles(): z.ZodArray<z.ZodObject<{ path: z.ZodString; reason: z.ZodString }>> {
  return z.array(z.object({ path: z.string(), reason: z.string() }));
}

/** Joins the notices that apply into one. It gives `undefined` if none does. */
export function joinNotices(...notices: (string | false | undefined)[]): string | undefined {
  return notices.filter(Boolean).join(" ") || undefined;
}
