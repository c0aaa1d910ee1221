import type { Content, Success } from "../core/result.ts";

/** A result that carries images or other media beside its data. */
export function withContent<Data>(data: Data, ...content: Content[]): Success<Data> {
  return { success: true, data, content };
}
