import { rmSync } from "node:fs";
import { join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import { authoringKit } from "../../host/admin/tool_files.ts";

/**
 * The import map holds paths for this machine and version, so it is separate from deno.json, which can be committed.
 */
const IMPORT_MAP = ".toolcrib-imports.json";

/** Lets Deno resolve what the tools and tests in `folder` import. Returns a message for the user. */
export function setUpEditor(folder: string): string {
  const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;
  // Remove it first, so that the write cannot follow a symlink of that name.
  rmSync(join(folder, IMPORT_MAP), { force: true });
  Deno.writeTextFileSync(join(folder, IMPORT_MAP), json({ imports: authoringKit().imports }), { createNew: true });
  const config = ["deno.json", "deno.jsonc"].find((name) => infoAt(join(folder, name)));
  if (!config) {
    Deno.writeTextFileSync(join(folder, "deno.json"), json({ importMap: `./${IMPORT_MAP}`, lock: false }), {
      createNew: true,
    });
    return `Created tools/deno.json, for editors and for "deno check" in tools/. Keep tools/${IMPORT_MAP} out of version control.`;
  }
  return Deno.readTextFileSync(join(folder, config)).includes(IMPORT_MAP)
    ? `Kept tools/${config}, and brought tools/${IMPORT_MAP} up to date.`
    : `Kept tools/${config}. For an editor to resolve "toolcrib", give it the imports in tools/${IMPORT_MAP}.`;
}
