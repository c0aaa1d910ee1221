import { dirname } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { userHome } from "../../state/home.ts";
import { UsageError } from "./command.ts";

/** Desktop clients start servers in `/` or the home folder, which would hand a model every file by accident. */
export function checkImplicitWorkspace(): void {
  const here = realPathOf(Deno.cwd()) ?? Deno.cwd();
  const home = userHome();
  const isRoot = dirname(here) === here;
  if (!isRoot && !(home && realPathOf(home) === here)) return;
  throw new UsageError(
    `No --workspace is given, and the current folder, ${JSON.stringify(here)}, is ` +
      `${isRoot ? "the root of the file system" : "your home folder"}. Give --workspace with the absolute path of a ` +
      "project. To serve this whole folder on purpose, name it with --workspace.",
  );
}
