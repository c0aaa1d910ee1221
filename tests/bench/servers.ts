// How to start toolcrib and each peer. toolcrib always runs with its sandbox, policy and audit log.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../support/scratch.ts";
import type { Launch } from "./timed_server.ts";

export const FROM_SOURCE = [Deno.execPath(), "run", "-A", join(CHECKOUT, "cli.ts")];

export function toolcrib(home: string, args: string[], [command, ...start] = FROM_SOURCE): Launch {
  return { command, args: [...start, "mcp", ...args], env: { ...Deno.env.toObject(), TOOLCRIB_HOME: home } };
}

export async function serverFilesystem(scratch: string, folder: string): Promise<Launch> {
  const peer = await install(scratch, "@modelcontextprotocol/server-filesystem", "2026.8.31");
  return { command: "node", args: [join(peer, "dist", "index.js"), folder] };
}

export async function obsidianMcp(scratch: string, folder: string): Promise<Launch> {
  const peer = await install(scratch, "obsidian-mcp", "2.0.1");
  return { command: "node", args: [join(peer, "dist", "main.js"), "serve", "--vault", `bench=${folder}`] };
}

export async function buildExecutable(scratch: string): Promise<string> {
  const output = join(scratch, "toolcrib");
  const config = join(CHECKOUT, "deno.json");
  await outputOf(Deno.execPath(), ["task", "-q", "-c", config, "compile", "--launcher", "sh", "--output", output]);
  return output;
}

export function nodeVersion(): Promise<string> {
  return outputOf("node", ["--version"]);
}

/** None of the package's scripts is run. */
async function install(scratch: string, name: string, version: string): Promise<string> {
  const prefix = join(scratch, "peers", name);
  const folder = join(prefix, "node_modules", name);
  if (existsSync(folder)) return folder;
  await Deno.mkdir(prefix, { recursive: true });
  const quietly = ["--no-audit", "--no-fund", "--loglevel=error"];
  await outputOf("npm", ["install", "--prefix", prefix, "--ignore-scripts", ...quietly, `${name}@${version}`]);
  return folder;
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
