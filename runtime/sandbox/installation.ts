import { join } from "node:path";
import { fileURLToPath } from "node:url";
import project from "../../deno.json" with { type: "json" };
import { infoAt, stampOf } from "../shared/files/disk.ts";

/** Where the parts of this toolcrib are, as a tool's process needs them. */
export interface Installation {
  deno: string;
  /** The module that a tool's process starts with. */
  guest: string;
  /** The module that puts a process under Landlock. */
  landlock: string;
  /** The bare names that tools and the guest can import. */
  imports: Record<string, string>;
  /** The folders that hold the guest and all that it imports. */
  runtime: string[];
  builtInTools: string;
  /** What no tool may change, should a workspace hold it. */
  ownFiles: string[];
  /** Differs once toolcrib or Deno has changed in a way that could alter a tool's description. */
  edition: string;
}

let found: Installation | undefined;

export function installation(): Installation {
  return found ??= fromSource();
}

function fromSource(): Installation {
  const root = Deno.realPathSync(fileURLToPath(new URL("../..", import.meta.url)));
  const at = (...paths: string[]) => paths.map((path) => join(root, path));
  const telling = at("deno.json", "runtime/catalog", "runtime/sandbox/guest", "runtime/authoring", "runtime/shared");
  return {
    deno: Deno.realPathSync(Deno.execPath()),
    guest: join(root, "runtime/sandbox/guest/main.ts"),
    landlock: join(root, "runtime/sandbox/walls/landlock_main.ts"),
    imports: {
      toolcrib: new URL("../authoring/mod.ts", import.meta.url).href,
      zod: project.imports.zod,
    },
    runtime: at("runtime/authoring", "runtime/shared", "runtime/sandbox/guest"),
    builtInTools: join(root, "tools"),
    ownFiles: at("runtime", "tools", "policies", "cli.ts", "mod.ts", "deno.json", "deno.lock"),
    edition: [root, Deno.version.deno, ...telling.map((path) => stampOf(infoAt(path)))].join(" "),
  };
}
