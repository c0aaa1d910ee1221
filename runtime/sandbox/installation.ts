import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import project from "../../deno.json" with { type: "json" };
import { infoAt, stampOf } from "../shared/files/disk.ts";
import { userHome } from "../shared/home.ts";

/** Where the parts of this toolcrib are, as a tool's process needs them. */
export interface Installation {
  /** What starts it. */
  command: string[];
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
    command: [Deno.execPath(), "run", "-A", join(root, "cli.ts")],
    deno: Deno.realPathSync(Deno.execPath()),
    guest: join(root, "runtime/sandbox/guest/main.ts"),
    landlock: join(root, "runtime/sandbox/walls/landlock_main.ts"),
    imports: {
      toolcrib: new URL("../authoring/mod.ts", import.meta.url).href,
      zod: project.imports.zod,
      "zod/": `${project.imports.zod.replace(":", ":/")}/`,
    },
    runtime: at("runtime/authoring", "runtime/shared", "runtime/sandbox/guest"),
    builtInTools: join(root, "tools"),
    ownFiles: [
      ...at("runtime", "tools", "policies", "cli.ts", "mod.ts", "deno.json", "deno.lock"),
      Deno.execPath(),
      ...denoCaches(),
    ],
    edition: [root, Deno.version.deno, ...telling.map((path) => stampOf(infoAt(path)))].join(" "),
  };
}

/** Where the host's own Deno keeps the packages that it loads. */
function denoCaches(): string[] {
  const named = Deno.env.get("DENO_DIR");
  const home = userHome() ?? "/";
  const usual =
    { darwin: join(home, "Library/Caches"), windows: Deno.env.get("LOCALAPPDATA") }[Deno.build.os as string];
  return [named ? resolve(named) : join(Deno.env.get("XDG_CACHE_HOME") || usual || join(home, ".cache"), "deno")];
}
