import { z } from "toolcrib";

const PAGE_BYTES = 40_000;

/** The arguments of a tool whose result is a list. */
export const PAGING = {
  offset: z.int().min(0).default(0).describe("How many results to skip"),
  limit: z.int().min(1).default(200).describe("The most results to give"),
};

export interface ListPage<Item> {
  items: Item[];
  total: number;
  nextOffset?: number;
  notice?: string;
}

export function pageOf<Item>(all: Item[], { offset, limit }: { offset: number; limit: number }): ListPage<Item> {
  return pageFrom(all.slice(offset, offset + limit), offset, all.length);
}

/** The page for `wanted`, which start at `offset` among `total`. It holds fewer if they are too large together. */
export function pageFrom<Item>(wanted: Item[], offset: number, total: number): ListPage<Item> {
  const encoder = new TextEncoder();
  let bytes = 0;
  const over = wanted.findIndex((item) => (bytes += encoder.encode(JSON.stringify(item)).length + 1) > PAGE_BYTES);
  const items = over < 0 ? wanted : wanted.slice(0, Math.max(1, over));
  const nextOffset = offset + items.length;
  if (nextOffset >= total) return { items, total };
  const notice = `These are results ${
    offset + 1
  } to ${nextOffset} of ${total}. For more, call again with offset ${nextOffset}.`;
  return { items, total, nextOffset, notice };
}
