// Run from source, each tool's process would compile the guest and load zod's eighty modules. A bundle, made once for
// each state of the sources and kept in Deno's cache, halves that start. The executable ships the same bundle.
import { join } from "node:path";
import { filesBeneath, infoAt, realPathOf, stampOf } from "../core/files/disk.ts";
import { idOf } from "../core/sha256.ts";
import { denoDirIn, withWarmCache } from "./caches.ts";
import { bundledImports, denoCache, type Installation } from "./installation.ts";

const BUILD_MS = 20_000;
const RETRY_MS = 3_600_000;
const KEPT = 20;

/** `install` with its guest bundled and compiled, or unchanged if that cannot be done here. */
export async function withGuestBundle(install: Installation, cache: string): Promise<Installation> {
  if (install.shipped) return withWarmCache(install, denoDirIn(cache, idOf(install.buildId)));
  if (Deno.env.get("TOOLCRIB_BUNDLE") === "0") return install;
  try {
    const place = join(realPathOf(denoCache())!, "toolcrib_guests");
    const recipe = ["deno.lock", "runtime/sandbox/bundle.ts", "runtime/sandbox/confinement.ts"];
    const sources = install.runtime.flatMap((part) => filesBeneath(part).map((file) => join(part, file)));
    const stamps = [...recipe.map((file) => join(install.root, file)), ...sources].map(infoAt).map(stampOf);
    const folder = join(place, idOf([install.root, Deno.version.deno, ...stamps].join("\n")));
    const importMap = join(folder, "import_map.json");
    if (!infoAt(importMap)) await build(install, place, folder);
    const bundled = { ...install, guest: join(folder, "main.js"), runtime: [folder], importMap };
    return await withWarmCache(bundled, join(folder, "warm"));
  } catch {
    return install;
  }
}

/** Deno downloads its bundler on first use. Where that fails, it is not tried at every start. */
async function build(install: Installation, place: string, folder: string): Promise<void> {
  const failed = `${folder}.failed`;
  if (Date.now() - Number(infoAt(failed)?.mtime ?? 0) < RETRY_MS) throw new Error("Bundling failed a while ago.");
  Deno.mkdirSync(place, { recursive: true });
  const draft = Deno.makeTempDirSync({ dir: place });
  try {
    await (await import("./bundle.ts")).bundleGuest(install, draft, BUILD_MS);
    const imports = { ...install.imports, ...bundledImports(folder) };
    Deno.writeTextFileSync(join(draft, "import_map.json"), JSON.stringify({ imports }));
    Deno.renameSync(draft, folder);
  } catch (error) {
    Deno.removeSync(draft, { recursive: true });
    // Another process was quicker.
    if (infoAt(join(folder, "import_map.json"))) return;
    Deno.writeTextFileSync(failed, String(error));
    throw error;
  }
  const age = (path: string) => -Number(infoAt(path)?.mtime);
  const all = Array.from(Deno.readDirSync(place), ({ name }) => join(place, name)).sort((a, b) => age(a) - age(b));
  for (const old of all.slice(KEPT)) await Deno.remove(old, { recursive: true }).catch(() => {});
}
