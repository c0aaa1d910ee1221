// This is apart from the diffs, so that the library's published types need none of the host's.

/** One line of a diff's summary, with its part of the unified diff. */
export interface FileDiff {
  /** "other" is a new folder, a change of mode, or a count of files in a folder that is summed up. */
  action: "create" | "change" | "delete" | "move" | "other";
  path: string;
  line: string;
  patch: string;
  /** Lines, if the file was compared. */
  added?: number;
  removed?: number;
}
