// What the host and the bundler's process both know of a tool's project and of its bundle.
import { fileURLToPath } from "node:url";
import { type Kind, kindOf, quietInfoAt } from "../../core/files/disk.ts";
import type { ProtectionRules } from "../../core/files/protection.ts";
import { nativeSha256 } from "../../core/sha256.ts";
import type { Sources } from "../../sandbox/sources.ts";

/** The trusted folder from which a tool may import. */
export interface Project {
  /** Its real path. */
  root: string;
  /** What each policy that bears on it protects, relative to that policy's own folder. */
  protections: { folder: string; rules: ProtectionRules }[];
}

/** The project that a tool file lies in, if any. `settings` stamps the paths whose change could alter the answer. */
export type FindProject = (toolFile: string) => Promise<{ project?: Project; settings: Sources["stamps"] }>;

export interface BundleRequest {
  project: Project;
  /** The tool file and its helpers. */
  ownFiles: string[];
  /** The folder in which the bundle gets a folder of its own. */
  place: string;
}

/** A path that the bundler depended on. `found` is as `stateAt` gives it. */
export type Dependency = [path: string, stamp: string | null, found: string];

/** With neither a bundle nor a problem, the tool imports nothing of its project after all. */
export interface BundleResult {
  dependencies: Dependency[];
  bundle?: Bundle;
  problem?: string;
}

/** A tool and all that it imports of its project, as one module in toolcrib's cache, where no tool can change it. */
export interface Bundle {
  folder: string;
  entry: string;
  /** Covers each file's content, and what each import was resolved to. */
  hash: string;
  /** The `npm:` and `jsr:` packages and the bare names of toolcrib that it still imports. */
  externals: string[];
  usesReplacement: boolean;
}

/** The file in a bundle's folder that has the digest of each project file, by its path in the project. */
export const DIGESTS_FILE = "digests";

export type Digests = Record<string, string>;

export const IS_SOURCE = import.meta.url.endsWith(".ts");

/** A built toolcrib has esbuild under this name, beside the host's code. */
export const WASM_NAME = "esbuild.wasm";

export function wasmFile(): string {
  return fileURLToPath(import.meta.resolve(IS_SOURCE ? `esbuild-wasm/${WASM_NAME}` : `./${WASM_NAME}`));
}

export function isInstalled(path: string): boolean {
  return /(^|[\\/])node_modules[\\/]/.test(path);
}

export function digestOf(content: Uint8Array | string): string {
  return `sha256:${nativeSha256().update(content).digest("hex")}`;
}

/** What is at `path`, as far as resolving an import cares. A file that was read is known by its digest instead. */
export function stateAt(path: string): Kind | "absent" | `link:${string}` {
  const info = quietInfoAt(path);
  if (!info) return "absent";
  return info.isSymlink ? `link:${Deno.readLinkSync(path)}` : kindOf(info);
}
