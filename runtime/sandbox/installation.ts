import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import project from "../../deno.json" with { type: "json" };
import { infoAt, stampOf } from "../core/files/disk.ts";
import { PLATFORM, RUNS_SCRIPTS } from "../core/platform.ts";
import { userHome } from "../state/home.ts";
import { type Payload, PAYLOAD_FILE, type ShippedTool } from "./payload.ts";

/** Where the parts of this toolcrib are, as a tool's process needs them. */
export interface Installation {
  root: string;
  /** The command line that starts this toolcrib. */
  command: string[];
  deno: string;
  /** The module that a tool's process starts with. */
  guest: string;
  /** The module with which a wall makes system calls before the guest starts. */
  firstStep: string;
  /** The bare names that tools and the guest can import. */
  imports: Record<string, string>;
  /** An import map that points `imports` at the guest bundle. It replaces the one in the packages' folder. */
  importMap?: string;
  /** `imports` for editors and tests: with types, and with `toolcrib/testing`, which no tool can import. */
  authorImports: Record<string, string>;
  /** A Deno cache that holds the compiled guest, and no tool's code. */
  warmCache?: string;
  /** The folders that hold the guest and all that it imports. */
  runtime: string[];
  /** The built-in tools' folder, then any that were baked in. */
  toolFolders: string[];
  bakedPolicy?: string;
  /** The tools that a built toolcrib came with, by absolute path. Absent when it runs from source. */
  shipped?: Map<string, ShippedTool>;
  /** The packages that a built toolcrib carries for each of `UNBUNDLED_LIBRARIES`. */
  libraryPackages?: Payload["libraries"];
  /** toolcrib's and Deno's own files. No tool may change them, even if they are in its workspace. */
  ownFiles: string[];
  /** Changes when toolcrib or Deno has changed in a way that could alter a tool's description. */
  buildId: string;
}

/** Libraries that are bundled with the guest, their packages included. */
export const BUNDLED_LIBRARIES = ["files", "notes", "search", "text"];

/**
 * Libraries whose packages are large. They stay TypeScript, and their packages count as those of the tool that imports
 * them, so no other tool fetches or loads those. Each may import only "toolcrib", packages and its own files.
 */
export const UNBUNDLED_LIBRARIES = ["documents", "formats", "web"];

/** The one of those that most calls of a built-in tool do without. Its packages wait for a call that needs them. */
export const ON_DEMAND_LIBRARY = "formats";

/** The libraries that tools can import beside `toolcrib` itself, as `toolcrib/NAME`, and their sources. */
export const TOOL_LIBRARIES: Record<string, string> = Object.fromEntries(
  [...BUNDLED_LIBRARIES, ...UNBUNDLED_LIBRARIES].map((name) => [name, `runtime/sdk/${name}/mod.ts`]),
);

/** Tools that were written for these frameworks import them by their bare names. Each is fetched only for such a tool. */
export const FRAMEWORKS: Record<string, string> = {
  "ai": "npm:ai@7.1.5",
  "@opencode-ai/plugin": "npm:@opencode-ai/plugin@1.19.3",
  "@opencode-ai/plugin/tool": "npm:@opencode-ai/plugin@1.19.3/tool",
  "zod/v3": `${project.imports.zod}/v3`,
};

let found: Installation | undefined;

export function installation(): Installation {
  const rootAt = (path: string) => Deno.realPathSync(fileURLToPath(new URL(path, import.meta.url)));
  return found ??= import.meta.url.endsWith(".ts") ? fromSource(rootAt("../..")) : fromPayload(rootAt(".."));
}

/** Whether this file is among the tools that came with toolcrib, or were baked into it. */
export function isShipped(file: string, install = installation()): boolean {
  return install.toolFolders.includes(dirname(file));
}

function fromSource(root: string): Installation {
  const at = (...paths: string[]) => paths.map((path) => join(root, path));
  const url = (path: string) => pathToFileURL(join(root, path)).href;
  const libraries = Object.entries(TOOL_LIBRARIES);
  const runtime = at(
    "runtime/sdk",
    "runtime/core",
    "runtime/guest",
  );
  const telling = [...at("deno.json", "runtime/catalog"), ...runtime];
  const { zod } = project.imports;
  const imports = {
    toolcrib: url("runtime/sdk/mod.ts"),
    ...Object.fromEntries(libraries.map(([name, file]) => [`toolcrib/${name}`, url(file)])),
    zod,
    "zod/": `${zod.replace(":", ":/")}/`,
    ...FRAMEWORKS,
  };
  return {
    root,
    command: [Deno.execPath(), "run", "-A", join(root, "cli.ts")],
    deno: Deno.realPathSync(Deno.execPath()),
    guest: join(root, "runtime/guest/main.ts"),
    firstStep: join(root, "runtime/sandbox/walls/first_step_main.ts"),
    imports,
    authorImports: { ...imports, "toolcrib/testing": url("runtime/frontends/testing/mod.ts") },
    runtime,
    toolFolders: at("tools"),
    ownFiles: [...at("runtime", "tools", "policies", "cli.ts", "mod.ts", "deno.json", "deno.lock"), ...denoFiles()],
    buildId: [root, Deno.version.deno, ...telling.map((path) => stampOf(infoAt(path)))].join(" "),
  };
}

export function fromPayload(
  root: string,
  payload: Payload = JSON.parse(Deno.readTextFileSync(join(root, PAYLOAD_FILE))),
): Installation {
  const launcher = Deno.env.get("TOOLCRIB_EXECUTABLE");
  const isStartable = launcher && (RUNS_SCRIPTS || !launcher.endsWith(".mjs"));
  return {
    root,
    command: isStartable
      ? [resolve(launcher)]
      : [Deno.execPath(), "run", "-A", "--no-config", join(root, "host", "cli.js")],
    deno: Deno.realPathSync(Deno.execPath()),
    guest: join(root, "guest", "main.js"),
    firstStep: join(root, "guest", "landlock.js"),
    imports: bundledImports(join(root, "guest")),
    authorImports: importsFrom(join(root, "types"), [...Object.keys(TOOL_LIBRARIES), "testing"]),
    runtime: [join(root, "guest")],
    toolFolders: ["tools", ...payload.bakedTools].map((folder) => join(root, folder)),
    bakedPolicy: payload.bakedPolicy && join(root, payload.bakedPolicy),
    shipped: new Map(Object.entries(payload.tools).map(([file, tool]) => [join(root, file), tool])),
    libraryPackages: payload.libraries,
    ownFiles: [root, ...launcher ? [resolve(launcher)] : [], ...denoFiles()],
    buildId: [root, Deno.version.deno, payload.id].join(" "),
  };
}

/** The file, within the folder of a bundled guest, that a library is imported from. */
export function libraryEntry(name: string): string {
  return UNBUNDLED_LIBRARIES.includes(name) ? join(name, "mod.ts") : `${name}.js`;
}

/** The bare names that the folder of a bundled guest serves. */
export function bundledImports(folder: string): Record<string, string> {
  return importsFrom(folder, Object.keys(TOOL_LIBRARIES), libraryEntry);
}

function importsFrom(
  folder: string,
  libraries: string[],
  entryOf = (name: string) => `${name}.js`,
): Record<string, string> {
  const url = (file: string) => pathToFileURL(join(folder, file)).href;
  return {
    toolcrib: url("toolcrib.js"),
    ...Object.fromEntries(libraries.map((name) => [`toolcrib/${name}`, url(entryOf(name))])),
    zod: url("zod.js"),
    "zod/v4": url("zod.js"),
    ...FRAMEWORKS,
  };
}

/** The host's own Deno, and its cache. */
function denoFiles(): string[] {
  return [Deno.execPath(), denoCache()];
}

export function denoCache(): string {
  const named = Deno.env.get("DENO_DIR");
  const home = userHome() ?? "/";
  const usual = { darwin: join(home, "Library/Caches"), windows: Deno.env.get("LOCALAPPDATA") }[PLATFORM as string];
  return named ? resolve(named) : join(Deno.env.get("XDG_CACHE_HOME") || usual || join(home, ".cache"), "deno");
}
