import { join } from "node:path";

/** Where the files of the chain `name` are. Heads have a folder of their own, so that they outlast a removed log. */
export function filesOf(folder: string, name: string): { log: string; head: string; retired: string } {
  const head = join(folder, "heads", name);
  return { log: join(folder, `${name}.jsonl`), head: `${head}.head`, retired: `${head}.retired` };
}

/** The chains of which any file is left, oldest first. */
export function chainsIn(folder: string): string[] {
  const heads = join(folder, "heads");
  return [...new Set([...namesIn(folder, ".jsonl"), ...namesIn(heads, ".head"), ...namesIn(heads, ".retired")])].sort();
}

/** The names that end in `suffix`, without it. */
export function namesIn(folder: string, suffix: string): string[] {
  const names = ifThere(() => Array.from(Deno.readDirSync(folder), ({ name }) => name)) ?? [];
  return names.filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, -suffix.length));
}

/** Another process may remove a file at any moment. */
export function ifThere<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

export function textOf(path: string): string | undefined {
  return ifThere(() => Deno.readTextFileSync(path));
}

export function createPrivate(path: string): Deno.FsFile {
  return Deno.openSync(path, { write: true, createNew: true, mode: 0o600 });
}

export function writeAll(file: Deno.FsFile, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;) done += file.writeSync(done === 0 ? bytes : bytes.subarray(done));
}
