// With an empty cache, Deno spends two thirds of a tool's start on parsing and compiling the guest and zod. So that is
// done once, with no tool's code in the process, and each tool's own cache starts as a copy of the result.
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { infoAt } from "../core/files/disk.ts";
import { makePrivateFolder } from "../state/private_file.ts";
import { type Confinement, denoDirOf } from "./confinement.ts";
import { V8_FLAGS } from "./flags.ts";
import type { Installation } from "./installation.ts";
import { runDeno } from "./run_deno.ts";
import { PACKAGE_FOLDERS } from "./walls/wall_spec.ts";

const WARM_MS = 10_000;
const DATABASE = /^(dep_analysis|v8_code)_cache.*(?<!-shm)$/;

/** The place for one of Deno's caches within toolcrib's own. */
export function denoDirIn(cache: string, name: string): string {
  return join(cache, "packages", "compiled", name);
}

/** `install`, whose guest is a bundle, with a cache to copy in `folder`; as it is, if none can be made. */
export async function withWarmCache(install: Installation, folder: string): Promise<Installation> {
  if (!infoAt(folder)) {
    const modules = [join(dirname(install.guest), "toolcrib.js"), install.guest].map((file) => pathToFileURL(file));
    const code = modules.map((url) => `import ${JSON.stringify(url)};`).join("");
    const args = ["run", "--no-config", "--no-lock", V8_FLAGS, `data:text/javascript,${encodeURIComponent(code)}`];
    let draft: string | undefined;
    try {
      draft = draftOf(folder);
      await runDeno(install.deno, draft, args, WARM_MS, { DENO_DIR: draft });
      Deno.renameSync(draft, folder);
    } catch {
      if (draft) await Deno.remove(draft, { recursive: true }).catch(() => {});
    }
  }
  return infoAt(folder) ? { ...install, warmCache: folder } : install;
}

/** Makes the cache that Deno is given for this tool, unless it is there. */
export function makeDenoDir(confinement: Confinement): void {
  const folder = denoDirOf(confinement);
  const { install: { warmCache }, packages } = confinement;
  if (warmCache && !infoAt(folder)) copyDatabases(warmCache, folder);
  makePrivateFolder(folder);
  for (const name of PACKAGE_FOLDERS.filter((name) => !infoAt(join(folder, name)))) {
    try {
      Deno.symlinkSync(join(packages.denoDir, name), join(folder, name), { type: "junction" });
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    }
  }
}

/** All or nothing, since another host may be starting the same tool. Failing costs only time. */
function copyDatabases(from: string, to: string): void {
  const draft = draftOf(to);
  try {
    for (const { name } of Deno.readDirSync(from)) {
      if (DATABASE.test(name)) Deno.copyFileSync(join(from, name), join(draft, name));
    }
    Deno.renameSync(draft, to);
  } catch {
    Deno.removeSync(draft, { recursive: true });
  }
}

function draftOf(folder: string): string {
  makePrivateFolder(dirname(folder));
  return Deno.makeTempDirSync({ dir: dirname(folder) });
}
