// Deno's flags compare paths as text. On Windows they fold case and drop trailing dots, but know neither short names nor
// the names of a file's own streams. So those are denied beside each protected path.
import { ancestorsOf, nameOf, parentOf, relativeTo } from "../core/files/relative_path.ts";

/** A file's content, and a folder's entries under two names. Any other stream holds neither. */
const OWN_STREAMS = ["::$DATA", "::$INDEX_ALLOCATION", ":$I30:$INDEX_ALLOCATION"];
const LONGEST_PATH = 32_768;

/**
 * The other names of `paths`, and of the folders between them and the granted `roots`. Denying all of a folder under its
 * other names saves listing each combination.
 */
export function aliasesOf(paths: string[], roots: string[], shortNameOf = shortNameOnDisk): string[] {
  const places = roots.flatMap((root) =>
    paths.flatMap((path) => relativeTo(root, path, "windows") || [])
      .flatMap((inner) => [...ancestorsOf(inner), inner])
      .map((inner) => `${root.replaceAll("\\", "/").replace(/\/$/, "")}/${inner}`)
  );
  return [...new Set(places)].flatMap((place) => {
    const short = shortNameOf(place);
    const shortened = short && short !== nameOf(place) ? [`${parentOf(place)}/${short}`] : [];
    return [...shortened, ...[place, ...shortened].flatMap((name) => OWN_STREAMS.map((stream) => name + stream))];
  });
}

const CALLS = { GetShortPathNameW: { parameters: ["buffer", "buffer", "u32"], result: "u32" } } as const;
let kernel: Deno.DynamicLibrary<typeof CALLS> | undefined;

/** `undefined` if nothing is at `path`. */
function shortNameOnDisk(path: string): string | undefined {
  kernel ??= Deno.dlopen("kernel32.dll", CALLS);
  // Only with this prefix may a path have more than 260 characters.
  const long = `//?/${path.replace(/^\/\//, "UNC/")}\0`.replaceAll("/", "\\");
  const short = new Uint16Array(LONGEST_PATH);
  const wide = Uint16Array.from(long.split(""), (unit) => unit.charCodeAt(0));
  const length = kernel.symbols.GetShortPathNameW(wide, short, short.length);
  return String.fromCharCode(...short.subarray(0, length)).split("\\").at(-1) || undefined;
}
