// A tool's packages are looked up in the registry, unless its lock file has them. With the one in tests/locked,
// they come from the cache that `deno install` filled.
import { globSync } from "node:fs";
import { join } from "node:path";
import { idOf } from "../../runtime/core/sha256.ts";
import { writePrivateFile } from "../../runtime/state/private_file.ts";
import { CHECKOUT } from "./scratch.ts";

/** Gives each tool that is now in `folder` the versions in tests/locked/deno.lock. */
export function lockPackages(s, folder = s.tools) {
  const { version, specifiers, npm } = JSON.parse(Deno.readTextFileSync(join(CHECKOUT, "tests/locked/deno.lock")));
  for (const name of globSync("*.ts", { cwd: folder })) {
    const lock = join(s.home, "state", "locks", `${idOf(join(folder, name))}.lock`);
    writePrivateFile(lock, JSON.stringify({ version, specifiers, npm }));
  }
}
