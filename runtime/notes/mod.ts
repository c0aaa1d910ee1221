/** `toolcrib/notes`: Obsidian notes, read with offsets and changed by splicing. */
export { readProperties } from "./front_matter.ts";
export { findHeading, type Heading } from "./headings.ts";
export type { Link } from "./links.ts";
export { type Block, type Note, parseNote, type Tag } from "./parse.ts";
export { findNote, Vault } from "./resolve.ts";
export { type Span, splice } from "./splice.ts";
export { isWithinTag } from "./tag_name.ts";
