// "toolcrib/files": walks, filters, measures and searches the files of a workspace.
export { fitImage } from "./image.ts";
export { createLineSearch, type LineMatch } from "./line_search.ts";
export { lostExtensionNotice, pathSummaryFields, summarizePath } from "./path_summary.ts";
export { FileWalker, globFilter, includeIgnoredArg, nameFilter, outsideNotice } from "./walker.ts";
