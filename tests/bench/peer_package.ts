import { join } from "node:path";

/** Installs one exact version of an npm package under `folder`, running none of its scripts, and returns its folder. */
export async function installPeer(folder: string, name: string, version: string): Promise<string> {
  await Deno.mkdir(folder, { recursive: true });
  const quietly = ["--no-audit", "--no-fund", "--loglevel=error"];
  await outputOf("npm", ["install", "--prefix", folder, "--ignore-scripts", ...quietly, `${name}@${version}`]);
  return join(folder, "node_modules", name);
}

export function nodeVersion(): Promise<string> {
  return outputOf("node", ["--version"]);
}

async function outputOf(program: string, args: string[]): Promise<string> {
  try {
    const { success, code, stdout } = await new Deno.Command(program, { args, stderr: "inherit" }).output();
    if (!success) throw new Error(`"${program} ${args.join(" ")}" exited with status ${code}.`);
    return new TextDecoder().decode(stdout).trim();
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
    throw new Error(`Running a peer takes Node and npm, and "${program}" is not on the PATH.`, { cause: error });
  }
}
