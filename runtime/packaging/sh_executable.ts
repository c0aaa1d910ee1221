import { join } from "node:path";
import type { Built } from "./build_payload.ts";
import { tarball } from "./tarball.ts";

/** Writes the launcher script, with the payload after it. It needs no download. */
export async function writeShExecutable({ id, folder, files }: Built, output: string): Promise<void> {
  const template = Deno.readTextFileSync(new URL("launchers/toolcrib.sh", import.meta.url)).replaceAll("\r\n", "\n");
  const bytes = files.reduce((sum, file) => sum + Deno.statSync(join(folder, file)).size, 0);
  const values: Record<string, string | number> = {
    ID: id,
    OS: Deno.build.os,
    MB: Math.ceil(bytes / 2 ** 20),
    FILES: files.map((file) => `'${file.replaceAll("'", "'\\''")}'`).join(" "),
    LINE: template.split("\n").length,
  };
  Deno.writeTextFileSync(output, template.replace(/@([A-Z]+)@/g, (_, name) => String(values[name])));
  Deno.writeFileSync(output, await tarball(folder, ["."]), { append: true });
}
