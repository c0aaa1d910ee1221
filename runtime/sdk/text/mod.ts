// "toolcrib/text": reads large texts in bounded memory, and edits texts without disturbing their line ends.
export { splicesFor, type TextEdit } from "./edit.ts";
export { countWords, eachLine, encodingNotice, excerpt, readPage, releaseMemory } from "./large_text.ts";
export { lineNumbers, splitLines, withLineEndsOf, withoutLineEnd } from "./lines.ts";
export { type Splice, splice } from "./splice.ts";
