// Where a wall cannot keep a program off the policy, the tools and the startup files, they are copied before it starts.
// While the copy lies in the state folder no host obeys a file that differs from it, and when the call ends each such
// file is set aside. A copy outlives a host that is killed, and the next one finishes the job.
import { join } from "node:path";
import { isMissing } from "../core/files/disk.ts";
import { realPlaceOf } from "../core/files/real_place.ts";
import { isObject } from "../core/json.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { makePrivateFolder, readCached } from "../state/private_file.ts";
import { readTree, restoreTree, type Tree, wasTouched } from "./file_tree.ts";

const VERSION = 1;

/** The trees by their roots. */
type Snapshot = Record<string, Tree>;

export class Snapshots {
  readonly #folder: string;

  constructor(state: string) {
    this.#folder = join(state, "snapshots");
  }

  /**
   * Copies `roots`, which have no link above them. Gives the function that puts them back once the program has gone,
   * and says what that took.
   */
  take(roots: string[]): () => string[] {
    using _lock = this.#lock();
    // Another call's program may have changed a file already, so that call's copy is the one to go by.
    const earlier: Snapshot = Object.assign({}, ...this.#files().map(readSnapshot));
    const trees = Object.fromEntries(roots.map((root) => [root, earlier[root] ?? readTree(root)]));
    const file = join(this.#folder, `${crypto.randomUUID()}.json`);
    Deno.writeTextFileSync(file, JSON.stringify({ version: VERSION, trees }), { mode: 0o600 });
    // The lock ends with this process, which is how others know whether the call still runs.
    const held = Deno.openSync(file);
    held.lockSync(true);
    return () => {
      using _lock = this.#lock();
      held.close();
      return [...restore(file, trees), ...this.#restoreAbandoned()];
    };
  }

  /** Finishes for hosts that were killed while a program ran. Gives what the user should hear. */
  recover(): string[] {
    if (this.#files().length === 0) return [];
    using _lock = this.#lock();
    return this.#restoreAbandoned();
  }

  /** The first of `paths` that a program may have written to during a call that has not been cleared up yet. */
  firstTampered(paths: string[]): string | undefined {
    const trees = this.#files().flatMap((file) => Object.entries(readSnapshot(file)));
    const isWithin = (path: string, folder: string) => path === folder || path.startsWith(`${folder}/`);
    const isTampered = (path: string) =>
      trees.some(([root, tree]) =>
        isWithin(path, root) ? wasTouched(path, tree) : isWithin(root, path) && wasTouched(root, tree)
      );
    return trees.length === 0 ? undefined : paths.find((path) => isTampered(path) || isTampered(realPlaceOf(path)));
  }

  /** Throws if code is about to be loaded from a file that a program has written to. */
  refuseIfTampered(paths: string[]): void {
    const path = this.firstTampered(paths);
    if (path !== undefined) throw new ToolError([tamperedMessage(path), ...this.recover()].join(" "), "CONFLICT");
  }

  #restoreAbandoned(): string[] {
    return this.#files().filter(isAbandoned).flatMap((file) => restore(file, readSnapshot(file)));
  }

  #files(): string[] {
    try {
      const names = Array.from(Deno.readDirSync(this.#folder), ({ name }) => name);
      return names.filter((name) => name.endsWith(".json")).map((name) => join(this.#folder, name));
    } catch (error) {
      if (isMissing(error)) return [];
      throw error;
    }
  }

  #lock(): Disposable {
    makePrivateFolder(this.#folder);
    const file = Deno.openSync(join(this.#folder, "lock"), { create: true, write: true, mode: 0o600 });
    file.lockSync(true);
    return file;
  }
}

export function tamperedMessage(path: string): string {
  return `${path} was written to while a tool's program ran, so it is not loaded. Try again once that has ended.`;
}

/** One that is not whole was never finished, and so its program never started. */
function readSnapshot(file: string): Snapshot {
  const stored = readCached(file);
  return isObject(stored) && stored.version === VERSION ? stored.trees as Snapshot : {};
}

function isAbandoned(file: string): boolean {
  using handle = Deno.openSync(file);
  return handle.tryLockSync(true);
}

/** The snapshot stays until all of it is back, so that what could not be put right is still not obeyed. */
function restore(file: string, trees: Snapshot): string[] {
  let isDone = true;
  const said = Object.entries(trees).flatMap(([root, tree]) => {
    try {
      return restoreTree(root, tree);
    } catch (error) {
      isDone = false;
      return [`${root} is protected and could not be put back, so it is not used: ${messageOf(error)}`];
    }
  });
  if (isDone) Deno.removeSync(file);
  return said;
}
