/** `toolcrib/notes`: Obsidian notes, read with offsets and changed by splicing. */
export { type BodyEdit, editBody } from "./edit_body.ts";
export { setProperties } from "./edit_properties.ts";
export { editTags, renameTag } from "./edit_tags.ts";
export { readProperties } from "./front_matter.ts";
export { findHeading, type Heading, requireHeading } from "./headings.ts";
export type { Link } from "./links.ts";
export { type Block, type Note, parseNote, type Tag } from "./parse.ts";
export { findNote, findNotes, Vault } from "./resolve.ts";
export { type Span, splice } from "./splice.ts";
export { foldTag, isWithinTag, tagName } from "./tag_name.ts";
