import { defaultNameOf } from "../catalog/describe.ts";
import { isToolFile } from "../catalog/sources.ts";
import { installation } from "../sandbox/installation.ts";
import { infoAt } from "../shared/files/disk.ts";

export { isToolFile };

/** How code outside the sandbox, which is editors and tests, reaches this toolcrib. */
export function authoringKit(): { deno: string; imports: Record<string, string>; shippedFolders: string[] } {
  const { deno, authorImports, toolFolders } = installation();
  return { deno, imports: authorImports, shippedFolders: toolFolders };
}

/** The tool file in `folder` that claims `name` by its own name. */
export function fileNamed(folder: string, name: string): string | undefined {
  return (infoAt(folder) ? [...Deno.readDirSync(folder)] : []).map((entry) => entry.name)
    .find((file) => isToolFile(file) && defaultNameOf(file).toLowerCase() === name.toLowerCase());
}
