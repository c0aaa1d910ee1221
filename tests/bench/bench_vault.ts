import { cpSync } from "node:fs";
import { join } from "node:path";

const WORDS = "note link folder plugin search graph the of and to in vault theme sync canvas tag file open".split(" ");

/** Fills `workspace` with copies of the folder or tarball that TOOLCRIB_BENCH_VAULT names, or of generated notes. */
export function copyVault(scratch: string, workspace: string, copies: number): string {
  const given = Deno.env.get("TOOLCRIB_BENCH_VAULT");
  const isFolder = given && Deno.statSync(given).isDirectory;
  const source = isFolder ? given : join(scratch, "vault");
  if (!isFolder) Deno.mkdirSync(source);
  if (!given) generateNotes(source);
  else if (!isFolder && !new Deno.Command("tar", { args: ["xf", given, "-C", source] }).outputSync().success) {
    throw new Error(`TOOLCRIB_BENCH_VAULT is ${given}, which is neither a folder nor a tarball.`);
  }
  for (let n = 0; n < copies; n++) cpSync(source, join(workspace, `copy ${n}`), { recursive: true });
  return given || "generated notes";
}

function generateNotes(vault: string): void {
  for (let n = 0; n < 300; n++) {
    const folder = join(vault, `Topic ${n % 20}`);
    const words = Array.from({ length: 500 }, (_, i) => WORDS[(i * i + n * i) % WORDS.length] + (i % 12 ? " " : "\n"));
    Deno.mkdirSync(folder, { recursive: true });
    Deno.writeTextFileSync(join(folder, `${WORDS[n % WORDS.length]} ${n}.md`), `# Note ${n}\n${words.join("")}`);
  }
}
