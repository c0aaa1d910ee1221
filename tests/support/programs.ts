import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** In CI nothing is skipped for want of a program or a wall, so that its tests fail instead. */
export const IS_CI = Boolean(Deno.env.get("CI"));

const FOLDERS = (Deno.env.get("PATH") ?? "").split(delimiter);
const reported = new Set();

/** The options of a test that starts other programs: `Deno.test("...", needs("git", "make"), async () => {})`. */
export function needs(...programs) {
  const missing = programs.filter((program) => !FOLDERS.some((folder) => existsSync(join(folder, program))));
  if (IS_CI) return { ignore: false };
  for (const program of new Set(missing).difference(reported)) {
    console.warn(`${program} is not installed, so the tests that need it are skipped.`);
    reported.add(program);
  }
  return { ignore: missing.length > 0 };
}
