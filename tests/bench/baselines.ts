// The least that a job can cost on this machine: the plain programs that toolcrib's figures are set beside.
import { join } from "node:path";

/** The milliseconds from a program's start to its end. It throws if the program fails. */
export async function timeOf(program: string, args: string[], options: Deno.CommandOptions = {}): Promise<number> {
  const began = performance.now();
  const { success, stderr } = await new Deno.Command(program, { args, stdin: "null", ...options }).output();
  const ms = performance.now() - began;
  if (!success) throw new Error(`"${program} ${args.join(" ")}" failed: ${new TextDecoder().decode(stderr)}`);
  return ms;
}

export function emptyDenoMs(scratch: string): Promise<number> {
  const file = join(scratch, "empty.js");
  Deno.writeTextFileSync(file, "");
  return timeOf(Deno.execPath(), ["run", "--no-config", file]);
}

/** A command in new namespaces, with the system read-only and the folder writable. */
export function bareBubblewrapMs(command: string, folder: string): Promise<number> {
  const mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--bind", folder, folder];
  return timeOf("bwrap", ["--unshare-all", "--die-with-parent", ...mounts, "--chdir", folder, "sh", "-c", command]);
}

/** As `search_files` does, it ignores case and gives every matching line. */
export function ripgrepMs(query: string, folder: string, { regex = false } = {}): Promise<number> {
  const options = ["--no-config", "--ignore-case", "--line-number", ...regex ? [] : ["--fixed-strings"]];
  return timeOf("rg", [...options, "--", query, "."], { cwd: folder });
}
