// "toolcrib/notes": reads Obsidian notes with offsets, and changes them by splicing.
export { type Span, splice } from "../text/splice.ts";
export { type BodyEdit, editBody } from "./edit_body.ts";
export { setProperties } from "./edit_properties.ts";
export { editTags, renameTag } from "./edit_tags.ts";
export { readProperties } from "./front_matter.ts";
export { findHeading, type Heading, requireHeading } from "./headings.ts";
export { type Block, type Link, type Note, parseNote, type Tag } from "./parse.ts";
export { renameTagInQueries } from "./query_renames.ts";
export { foldTag, isWithinTag, tagName } from "./tag_name.ts";
export { type Task, tasksIn, toggleTask } from "./tasks.ts";
export { appendContent, dateFormatter, fillTemplate } from "./templates.ts";
export {
  changeNote,
  findNote,
  findNotes,
  findScope,
  newNotePath,
  readNoteText,
  requireWholeNote,
  Vault,
} from "./vault.ts";
