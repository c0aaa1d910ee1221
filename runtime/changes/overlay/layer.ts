import { join, resolve } from "node:path";
import { infoAt, isMissing } from "../../core/files/disk.ts";
import { absoluteOf, ancestorsOf, relativeTo } from "../../core/files/relative_path.ts";
import { isObject } from "../../core/json.ts";
import { openLockOfFolder } from "../../state/content_lock.ts";
import type { HomeFolders } from "../../state/home.ts";
import { makePrivateFolder, readCached, removeIfThere, writePrivateFile } from "../../state/private_file.ts";

const VERSION = 1;
/** A folder this new may belong to a host that has not locked it yet. */
const NEW_MS = 60_000;

/** A command believes that it writes to `lower`, and its writes go to `upper`. The paths are absolute. */
interface Mount {
  lower: string;
  upper: string;
  work: string;
}

/**
 * The folder in `layers/` of the state that takes one command's writes. Its host holds a lock on it, so that others can
 * tell one that was left by a killed host. Disposal removes it, unless it is kept for a parked call.
 */
export class Layer implements Disposable {
  #isKept = false;

  private constructor(readonly id: string, readonly folder: string, private readonly lock: Deno.FsFile) {}

  static create(home: HomeFolders): Layer {
    const id = crypto.randomUUID();
    makePrivateFolder(join(layersIn(home), id));
    return Layer.#open(home, id)!;
  }

  /**
   * The layer that a parked call has kept under `key`, and what was kept with it. `ids` are the layers of all parked
   * calls. Any other that no host is using is removed.
   */
  static takeKept<T>(
    home: HomeFolders,
    ids: string[],
    key: () => string | undefined,
  ): { layer: Layer; kept: T } | undefined {
    let found: { layer: Layer; kept: T } | undefined;
    for (const id of namesIn(layersIn(home))) {
      const folder = join(layersIn(home), id);
      if (!ids.includes(id)) {
        if (Date.now() - Number(infoAt(folder)?.mtime) > NEW_MS) Layer.drop(home, id);
        continue;
      }
      const stored = readCached(join(folder, "kept.json"));
      if (found || !isObject(stored) || stored.version !== VERSION || stored.key !== key()) continue;
      const layer = Layer.#open(home, id);
      found = layer && { layer, kept: stored.kept as T };
    }
    return found;
  }

  static hasAny(home: HomeFolders): boolean {
    return namesIn(layersIn(home)).length > 0;
  }

  /** Removes a layer, unless a host is using it. */
  static drop(home: HomeFolders, id: string): void {
    const layer = /^[\w-]+$/.test(id) ? Layer.#open(home, id) : undefined;
    if (layer) layer.#remove();
  }

  /** Gives nothing if the layer has gone, or another call has it. */
  static #open(home: HomeFolders, id: string): Layer | undefined {
    const folder = join(layersIn(home), id);
    try {
      const lock = openLockOfFolder(folder);
      if (lock.tryLockSync(true)) return new Layer(id, Deno.realPathSync(folder), lock);
      lock.close();
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }

  /** Makes the folders for one mount. `root` is relative to `workspace`, and `index` tells the mounts apart. */
  addMount(workspace: string, root: string, index: number): Mount {
    const lower = resolve(workspace, root);
    const mount = { lower, upper: join(this.folder, `upper-${index}`), work: join(this.folder, `work-${index}`) };
    makePrivateFolder(mount.work);
    // The top folder of an overlay has the permissions of the upper one.
    makeLike(mount.upper, lower);
    return mount;
  }

  /** Keeps the layer beyond its disposal, with `kept` as JSON, for the call that has this key. */
  keep(key: string, kept: unknown): void {
    const record = { version: VERSION, key, kept };
    writePrivateFile(join(this.folder, "kept.json"), JSON.stringify(record));
    this.#isKept = true;
  }

  [Symbol.dispose](): void {
    if (this.#isKept) this.lock.close();
    else this.#remove();
  }

  #remove(): void {
    try {
      removeIfThere(join(this.folder, "kept.json"));
      // The kernel leaves a closed folder in each work folder, and opening that must not walk the whole layer.
      for (const name of namesIn(this.folder)) removeIfThere(join(this.folder, name));
      this.lock.close();
      removeIfThere(this.folder);
    } catch {
      // The next command tries again.
    } finally {
      this.lock[Symbol.dispose]();
    }
  }
}

/**
 * Makes the folders above an absolute path of the lower layer in the upper one, and gives its path there. A file that is
 * put there hides the real one from the command. Gives nothing if a folder on the way is read-only.
 */
export function placeInUpper({ lower, upper }: Mount, file: string): string | undefined {
  const path = relativeTo(lower, file);
  if (!path) return undefined;
  for (const folder of ["", ...ancestorsOf(path)]) {
    const inUpper = absoluteOf(upper, folder);
    if (!infoAt(inUpper)) makeLike(inUpper, absoluteOf(lower, folder));
    if ((infoAt(inUpper)!.mode! & 0o700) !== 0o700) return undefined;
  }
  return absoluteOf(upper, path);
}

function makeLike(folder: string, model: string): void {
  const { mode, atime, mtime } = Deno.statSync(model);
  Deno.mkdirSync(folder);
  Deno.utimeSync(folder, atime!, mtime!);
  Deno.chmodSync(folder, mode! & 0o7777);
}

function layersIn(home: HomeFolders): string {
  return join(home.state, "layers");
}

function namesIn(folder: string): string[] {
  return infoAt(folder) ? Array.from(Deno.readDirSync(folder), ({ name }) => name) : [];
}
