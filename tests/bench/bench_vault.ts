import { cpSync, globSync } from "node:fs";
import { basename, join } from "node:path";

export const COPIES = 36;
/** Until then a file counts as just changed, and is read again whatever its stamp says. */
export const SETTLE_MS = 2_200;

const NOTES = 173;
const WORDS = ("note internal link folder plugin search graph view the of and to in vault theme sync canvas tag " +
  "file open bookmark").split(" ");

/** Each is put into one note of ten copies. obsidian-mcp stops at 50 matches, so only a rare word makes it read all. */
export const RARE_WORDS = ["quokka", "axolotl", "pangolin", "narwhal", "okapi", "numbat", "dugong", "tapir"];
export const COMMON_WORDS = ["canvas", "graph view", "sync", "plugin", "internal link"];

export interface BenchVault {
  root: string;
  workspace: string;
  /** In the first copy: the note that the most wikilinks name, and the one in twentieth place. */
  mostLinked: string;
  muchLinked: string;
}

/** A vault of copies of the folder or tarball that TOOLCRIB_BENCH_VAULT names, or else of generated notes. */
export function makeVault(root: string, copies: number): BenchVault {
  const workspace = join(root, "workspace");
  Deno.mkdirSync(join(workspace, ".obsidian"), { recursive: true });
  Deno.writeTextFileSync(join(workspace, ".obsidian", "app.json"), "{}");
  const source = oneCopy(root);
  // A vault has one settings folder, however many notes.
  const filter = (path: string) => basename(path) !== ".obsidian";
  for (let n = 0; n < copies; n++) cpSync(source, join(workspace, `copy ${n}`), { recursive: true, filter });
  const notes = globSync("copy 0/**/*.md", { cwd: workspace }).sort();
  const text = notes.map((path) => Deno.readTextFileSync(join(workspace, path))).join("\n");
  const linksTo = (path: string) => text.split(`[[${basename(path, ".md")}`).length;
  const ranked = notes.map((path) => [path, linksTo(path)] as const).sort((a, b) => b[1] - a[1]);
  for (const [w, word] of RARE_WORDS.entries()) {
    for (let n = 0; n < 10; n++) {
      const path = notes[(w * 10 + n) % notes.length].replace("copy 0", `copy ${Math.floor(n * copies / 10)}`);
      Deno.writeTextFileSync(join(workspace, path), `\nA ${word}.\n`, { append: true });
    }
  }
  console.log(`  ${notes.length * copies} notes, in ${copies} copies\n`);
  return { root, workspace, mostLinked: ranked[0][0], muchLinked: (ranked[19] ?? ranked[0])[0] };
}

function oneCopy(root: string): string {
  const given = Deno.env.get("TOOLCRIB_BENCH_VAULT");
  if (given && Deno.statSync(given).isDirectory) return given;
  const folder = join(root, "one");
  Deno.mkdirSync(folder);
  if (!given) generateNotes(folder);
  else if (!new Deno.Command("tar", { args: ["xf", given, "-C", folder] }).outputSync().success) {
    throw new Error(`TOOLCRIB_BENCH_VAULT is ${given}, which is neither a folder nor a tarball.`);
  }
  return folder;
}

function generateNotes(vault: string): void {
  const nameOf = (n: number) => `${WORDS[n % WORDS.length]} ${n} notes`;
  for (let n = 0; n < NOTES; n++) {
    const folder = join(vault, `Topic ${n % 20}`);
    const words = Array.from({ length: 600 }, (_, i) => {
      const word = i % 75 === 1 ? `[[${nameOf((n * i) % 97)}]]` : WORDS[(i * i + n * i) % WORDS.length];
      return word + (i % 60 ? " " : "\n\n");
    });
    Deno.mkdirSync(folder, { recursive: true });
    const head = `---\naliases:\n  - Note ${n}\n---\n# Note ${n}\n`;
    Deno.writeTextFileSync(join(folder, `${nameOf(n)}.md`), head + words.join(""));
  }
}
