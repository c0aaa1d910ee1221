// Reads and rewrites git's index, versions 2 to 4, as gitformat-index(5) describes it. Git itself is not run: the
// repository's settings could make it start a program.

const HEADER_BYTES = 12;
/** Where an entry keeps its device, its mode and its object's id. All but the mode before the id is cached metadata. */
const [DEVICE_AT, MODE_AT, ID_AT] = [16, 24, 40];
const HASH_SIZES = [20, 32];
const EXTENDED = 0x4000;
const STAGE = 0x3000;
const NAME_LENGTH = 0xfff;
const SKIP_WORKTREE = 0x4000;
const LONGEST_PATH = 4096;

/** Git stores a file's device and never compares it. This value there says that toolcrib set the skip-worktree bit. */
const OUR_MARK = 0x7c21b001;

/** Extensions that hold positions in the file, and so cannot outlive a rewrite. */
const POSITIONS = ["EOIE", "IEOT"];
/** Extensions that only make git quicker. */
const CACHES = [...POSITIONS, "TREE", "UNTR", "FSMN"];

const encoder = new TextEncoder();

export interface IndexEntry {
  name: Uint8Array;
  start: number;
  /** Where the name is written, and where it ends. Version 4 writes only what differs from the name before. */
  nameAt: number;
  nameEnd: number;
  flags: number;
  moreFlags: number;
}

export class GitIndex {
  readonly #view: DataView;

  private constructor(
    readonly bytes: Uint8Array,
    private readonly hashBytes: number,
    /** In the order of their names. */
    readonly entries: IndexEntry[],
    private readonly extensions: Map<string, Uint8Array>,
  ) {
    this.#view = viewOf(bytes);
  }

  static isSignature(bytes: Uint8Array): boolean {
    return textOf(bytes, 0) === "DIRC";
  }

  /** Gives nothing for bytes that are not an index. */
  static parse(bytes: Uint8Array | undefined): GitIndex | undefined {
    if (!bytes || bytes.length < HEADER_BYTES || !GitIndex.isSignature(bytes)) return undefined;
    // The index does not say which hash it uses. With the wrong one, its parts do not have their stated lengths.
    for (const hashBytes of HASH_SIZES) {
      const body = bytes.subarray(0, -hashBytes);
      const read = readEntries(body, hashBytes);
      const extensions = read && readExtensions(body, read.end);
      if (extensions) return new GitIndex(bytes, hashBytes, read.entries, extensions);
    }
  }

  /** Most entries of a split index are in another file. */
  get isSplit(): boolean {
    return this.extensions.has("link");
  }

  /** The entries for `path` itself: one, or several in a conflict. */
  at(path: string): IndexEntry[] {
    return this.#between(path, `${path}\0`);
  }

  beneath(folder: string): IndexEntry[] {
    return folder === "" ? this.entries : this.#between(`${folder}/`, `${folder}0`);
  }

  outside(folder: string): IndexEntry[] {
    const [first, end] = [`${folder}/`, `${folder}0`].map((name) => this.#positionOf(name));
    return this.entries.toSpliced(first, end - first);
  }

  /** The entry's mode and object, and its side if it is in a conflict. */
  contentOf({ start, flags }: IndexEntry): string {
    const id = this.bytes.subarray(start + ID_AT, start + ID_AT + this.hashBytes).toHex();
    return `${this.#view.getUint32(start + MODE_AT)} ${id} ${flags & STAGE}`;
  }

  /** Whether git leaves the entry's file alone, and who has told it to. */
  skippedBy({ start, moreFlags }: IndexEntry): "toolcrib" | "user" | undefined {
    if (!(moreFlags & SKIP_WORKTREE)) return undefined;
    return this.#view.getUint32(start + DEVICE_AT) === OUR_MARK ? "toolcrib" : "user";
  }

  /** The index with toolcrib's mark set on the entries that map to true, and taken off those that map to false. */
  withMarks(marks: ReadonlyMap<IndexEntry, boolean>, device: number): Uint8Array {
    const body = this.#write(POSITIONS, (entry, view, at) => {
      const isMarked = marks.get(entry);
      if (isMarked === undefined) return entry.moreFlags;
      view.setUint32(at + DEVICE_AT, isMarked ? OUR_MARK : device);
      return isMarked ? entry.moreFlags | SKIP_WORKTREE : entry.moreFlags & ~SKIP_WORKTREE;
    });
    return joined(body, gitHash(this.hashBytes, body));
  }

  /** Bytes that are the same for two indexes which differ only in what git caches, and in toolcrib's marks. */
  essence(): Uint8Array {
    return this.#write(CACHES, (entry, view, at) => {
      for (let field = 0; field < ID_AT; field += 4) if (field !== MODE_AT) view.setUint32(at + field, 0);
      return this.skippedBy(entry) === "toolcrib" ? entry.moreFlags & ~SKIP_WORKTREE : entry.moreFlags;
    });
  }

  /** `edit` may change an entry's copy, which starts at `at`, and gives its second set of flags. */
  #write(leftOut: string[], edit: (entry: IndexEntry, view: DataView, at: number) => number): Uint8Array {
    const { bytes, hashBytes, entries } = this;
    const isPadded = this.#view.getUint32(4) !== 4;
    // Two bytes of flags can push an entry's padding to the next multiple of eight.
    const output = new Uint8Array(bytes.length + 8 * entries.length);
    const view = viewOf(output);
    output.set(bytes.subarray(0, HEADER_BYTES));
    let at = HEADER_BYTES;
    let isAnyExtended = false;
    for (const entry of entries) {
      const start = at;
      output.set(bytes.subarray(entry.start, entry.start + ID_AT + hashBytes), at);
      const moreFlags = edit(entry, view, at);
      at += ID_AT + hashBytes;
      view.setUint16(at, moreFlags ? entry.flags | EXTENDED : entry.flags & ~EXTENDED);
      if (moreFlags) view.setUint16(at + 2, moreFlags);
      at += moreFlags ? 4 : 2;
      isAnyExtended ||= moreFlags !== 0;
      output.set(bytes.subarray(entry.nameAt, entry.nameEnd), at);
      at = endOfEntry(start, at + entry.nameEnd - entry.nameAt, isPadded);
    }
    if (isPadded) view.setUint32(4, isAnyExtended ? 3 : 2);
    for (const [name, extension] of this.extensions) {
      if (leftOut.includes(name)) continue;
      output.set(extension, at);
      at += extension.length;
    }
    return output.subarray(0, at);
  }

  #between(first: string, end: string): IndexEntry[] {
    return this.entries.slice(this.#positionOf(first), this.#positionOf(end));
  }

  /** The position of the first entry whose name is not before `name`. */
  #positionOf(name: string): number {
    const wanted = encoder.encode(name);
    let low = 0;
    for (let high = this.entries.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (compare(this.entries[middle].name, wanted) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** The hash that git uses in a repository whose ids have `hashBytes` bytes. */
export function gitHash(hashBytes: number, ...parts: (string | Uint8Array)[]): Uint8Array {
  // deno-lint-ignore no-process-global
  const hash = process.getBuiltinModule("node:crypto").createHash(hashBytes === 20 ? "sha1" : "sha256");
  for (const part of parts) hash.update(part);
  return hash.digest();
}

function readEntries(body: Uint8Array, hashBytes: number): { entries: IndexEntry[]; end: number } | undefined {
  if (body.length < HEADER_BYTES) return undefined;
  const view = viewOf(body);
  const version = view.getUint32(4);
  if (version < 2 || version > 4) return undefined;
  const entries: IndexEntry[] = [];
  let previous: Uint8Array = new Uint8Array();
  let start = HEADER_BYTES;
  for (let left = view.getUint32(8); left > 0; left--) {
    const flagsAt = start + ID_AT + hashBytes;
    if (flagsAt + 4 > body.length) return undefined;
    const flags = view.getUint16(flagsAt);
    const moreFlags = flags & EXTENDED ? view.getUint16(flagsAt + 2) : 0;
    const nameAt = flagsAt + (flags & EXTENDED ? 4 : 2);
    let at = nameAt;
    let dropped = -1;
    for (let hasMore = version === 4; hasMore; at++) {
      dropped = (dropped + 1) * 128 + (body[at] & 0x7f);
      hasMore = body[at] >= 0x80;
    }
    const nameEnd = body.indexOf(0, at);
    if (nameEnd < 0 || dropped > previous.length) return undefined;
    const written = body.subarray(at, nameEnd);
    const name = version === 4 ? joined(previous.subarray(0, previous.length - dropped), written) : written;
    if (name.length > LONGEST_PATH || Math.min(name.length, NAME_LENGTH) !== (flags & NAME_LENGTH)) return undefined;
    entries.push({ name, start, nameAt, nameEnd, flags, moreFlags });
    previous = name;
    start = endOfEntry(start, nameEnd, version !== 4);
  }
  return { entries, end: start };
}

/** By name, each with its header. */
function readExtensions(body: Uint8Array, start: number): Map<string, Uint8Array> | undefined {
  const extensions = new Map<string, Uint8Array>();
  let at = start;
  while (at + 8 <= body.length) {
    const end = at + 8 + viewOf(body).getUint32(at + 4);
    extensions.set(textOf(body, at), body.subarray(at, end));
    at = end;
  }
  return at === body.length ? extensions : undefined;
}

function endOfEntry(start: number, nameEnd: number, isPadded: boolean): number {
  return isPadded ? start + ((nameEnd - start + 8) & ~7) : nameEnd + 1;
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function textOf(bytes: Uint8Array, at: number): string {
  return String.fromCharCode(...bytes.subarray(at, at + 4));
}

function joined(head: Uint8Array, tail: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(head.length + tail.length);
  bytes.set(head);
  bytes.set(tail, head.length);
  return bytes;
}

function compare(a: Uint8Array, b: Uint8Array): number {
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] - b[i];
  return a.length - b.length;
}
