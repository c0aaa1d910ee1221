import { strFromU8, strToU8, unzipSync, zipSync } from "npm:fflate@0.8.4";

const DATES = /<dcterms:(created|modified)\b[^>]*>[^<]*<\/dcterms:\1>/g;

/**
 * Edits the XML of an Office file and takes the dates out. A parked approval is bound to the diff, so the same
 * arguments must give the same file later.
 */
export function repack(zip: Uint8Array, edit: (xml: string) => string): Uint8Array {
  const parts = Object.entries(unzipSync(zip)).filter(([name]) => !name.endsWith("/")).map(([name, bytes]) => [
    name,
    /\.(xml|rels)$/.test(name) ? strToU8(edit(strFromU8(bytes).replace(DATES, ""))) : bytes,
  ]);
  return zipSync(Object.fromEntries(parts), { mtime: new Date(2000, 0, 1) });
}
