// Reads the names in git's index, versions 2 to 4, as gitformat-index(5) describes it. Git itself is not run: the
// repository's settings could make it start a program.

const HEADER_BYTES = 12;
/** The times, device, inode, mode, owner and size that start an entry. */
const STAT_BYTES = 40;
const HASH_SIZES = [20, 32];
const EXTENDED = 0x4000;
const NAME_LENGTH = 0xfff;
const LONGEST_PATH = 4096;

const encoder = new TextEncoder();

/** Gives a test of whether an index has a path, or one beneath it. An index that cannot be read has none. */
export function trackedIn(index: Uint8Array): (path: string) => boolean {
  let names: Uint8Array[] | undefined;
  for (const hashBytes of HASH_SIZES) names ??= namesIn(index, hashBytes);
  return (path) => {
    const exact = encoder.encode(path);
    const prefix = encoder.encode(`${path}/`);
    const found = firstFrom(names ?? [], exact);
    if (found && compare(found, exact) === 0) return true;
    const inner = firstFrom(names ?? [], prefix);
    return inner !== undefined && compare(inner.subarray(0, prefix.length), prefix) === 0;
  };
}

/** The index does not say which hash it uses. With the wrong one, the names do not have their stated lengths. */
function namesIn(index: Uint8Array, hashBytes: number): Uint8Array[] | undefined {
  if (index.length < HEADER_BYTES || String.fromCharCode(...index.subarray(0, 4)) !== "DIRC") return undefined;
  const view = new DataView(index.buffer, index.byteOffset, index.length);
  const sharesPrefixes = view.getUint32(4) === 4;
  const names: Uint8Array[] = [];
  let previous: Uint8Array = new Uint8Array();
  for (let start = HEADER_BYTES, left = view.getUint32(8); left > 0; left--) {
    let at = start + STAT_BYTES + hashBytes;
    if (at + 2 > index.length) return undefined;
    const flags = view.getUint16(at);
    at += flags & EXTENDED ? 4 : 2;
    let dropped = -1;
    for (let hasMore = sharesPrefixes; hasMore; at++) {
      dropped = (dropped + 1) * 128 + (index[at] & 0x7f);
      hasMore = index[at] >= 0x80;
    }
    const end = index.indexOf(0, at);
    if (end < 0 || dropped > previous.length) return undefined;
    const written = index.subarray(at, end);
    const name = sharesPrefixes ? joined(previous.subarray(0, previous.length - dropped), written) : written;
    if (name.length > LONGEST_PATH || Math.min(name.length, NAME_LENGTH) !== (flags & NAME_LENGTH)) return undefined;
    // A split index leaves the names of its replaced entries empty.
    if (name.length > 0) names.push(name);
    previous = name;
    start = sharesPrefixes ? end + 1 : start + ((end - start + 8) & ~7);
  }
  return names;
}

function joined(head: Uint8Array, tail: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(head.length + tail.length);
  bytes.set(head);
  bytes.set(tail, head.length);
  return bytes;
}

/** The first of the sorted `names` that is not before `wanted`. */
function firstFrom(names: Uint8Array[], wanted: Uint8Array): Uint8Array | undefined {
  let low = 0;
  for (let high = names.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (compare(names[middle], wanted) < 0) low = middle + 1;
    else high = middle;
  }
  return names[low];
}

function compare(a: Uint8Array, b: Uint8Array): number {
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] - b[i];
  return a.length - b.length;
}
