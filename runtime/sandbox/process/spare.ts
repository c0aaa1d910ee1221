// Most of a tool's first call is the start of Deno. Most tools are confined alike: they can read the workspace and their
// own code, and nothing else. So a server keeps one such process ready, and gives it a copy of the code of whichever of
// them is called next. From then on it is that tool's process, like any other.
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { infoAt, quietInfoAt } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { LIMITS } from "../../core/limits.ts";
import { bypassesFlags } from "../../core/manifest.ts";
import { openLockOfFolder } from "../../state/content_lock.ts";
import { makePrivateFolder, removeIfThere } from "../../state/private_file.ts";
import { denoDirIn } from "../caches.ts";
import type { Confinement } from "../confinement.ts";
import { NO_GRANTS } from "../grants.ts";
import type { ProcessSpec, Run } from "./process_spec.ts";
import type { ToolProcess } from "./tool_process.ts";

/** A workspace as it is protected now. */
interface Place extends Pick<Confinement, "externalPaths"> {
  workspace: string;
  protectedPaths: Run["protectedPaths"];
}

/** The parts of a confinement that do not depend on the tool. */
type Surroundings = Place & Pick<Confinement, "install" | "packages">;

type Start = (confinement: Confinement) => ToolProcess;

const FOLDER_PREFIX = "spare-";
/** A folder this new may belong to a host that has not locked it yet. */
const NEW_MS = 60_000;

/** A tool that only reads its own file, with which a spare loads and compiles what most tools need. */
const REHEARSAL = `import { defineTool, pathArg, z } from "toolcrib";
import "toolcrib/files";
import { readPage } from "toolcrib/text";
const shape = { path: pathArg().describe("A file"), count: z.int().min(1).default(1), all: z.boolean().optional() };
export default defineTool({
  description: "Reads a line.",
  classification: "READ",
  inputSchema: z.strictObject(shape),
  outputSchema: z.object({ items: z.array(z.object({ path: z.string(), count: z.number() })) }),
  async execute({ path, count }: { path: string; count: number }, { files }) {
    await readPage(files.streamText(path, { onEncoding() {} }), { line: 1, column: 1 }, count);
    return { items: [{ path, count }] };
  },
});`;

/** Whether a process for this tool would get what a spare has, and needs nothing that a spare lacks. */
export function suitsSpare({ code, grants }: ProcessSpec): boolean {
  const { access, rawWrite, net, folders, fonts, env, boundSecrets } = grants;
  const hasMore = rawWrite || net || folders || fonts || env.length > 0 || boundSecrets || bypassesFlags(grants);
  const needsPackages = code.packages !== undefined || (code.packagesFor !== undefined && !code.defersPackages);
  return code.isMovable === true && access !== "none" && !hasMore && !needsPackages;
}

/** Keeps at most one spare waiting. */
export class Spares {
  #spare?: Spare;
  #wantedPlace?: Place;
  #hasSwept = false;

  /** `awaitAtClose` is given each task that removes folders. */
  constructor(private readonly cache: string, private readonly awaitAtClose: (task: Promise<void>) => void) {}

  get waiting(): ToolProcess | undefined {
    return this.#spare?.process;
  }

  /** The place of the latest call that could have used a spare, if there has been one since this was last asked. */
  takeWantedPlace(): Place | undefined {
    const place = this.#wantedPlace;
    this.#wantedPlace = undefined;
    return place;
  }

  /** A cache in the workspace is hidden from every tool, and the copies of their code would be too. */
  canWaitIn({ workspace }: Place): boolean {
    return relativeTo(workspace, this.cache) === undefined;
  }

  /** Starts a spare, unless the one that waits fits. */
  renew(surroundings: Surroundings, start: Start): void {
    if (this.#spare?.fits(surroundings)) return;
    this.waiting?.end();
    this.#spare = new Spare(surroundings, this.cache, start);
    this.awaitAtClose(this.#spare.gone);
    if (!this.#hasSwept) this.awaitAtClose(removeAbandoned(this.cache).catch(() => {}));
    this.#hasSwept = true;
  }

  /** The spare if it fits, with the URL of its copy of the tool, which is the first of `files`. */
  take(surroundings: Surroundings, files: string[]): { process: ToolProcess; toolUrl: string } | undefined {
    this.#wantedPlace = surroundings;
    const spare = this.#spare;
    if (!spare?.fits(surroundings)) return undefined;
    this.#spare = undefined;
    const copy = spare.receive(files);
    return copy === undefined ? undefined : { process: spare.process, toolUrl: pathToFileURL(copy).href };
  }
}

/**
 * A process that has run no tool yet. It ends when it idles, as any does, and its folder in the cache goes with it. Its
 * host holds a lock on that folder, so that others can tell one that was left by a killed host.
 */
class Spare {
  readonly process: ToolProcess;
  /** Resolves once the process and its folder have gone. */
  readonly gone: Promise<void>;
  readonly #key: string;
  readonly #codeFolder: string;
  readonly #idleTimer: ReturnType<typeof setTimeout>;

  constructor(surroundings: Surroundings, cache: string, start: Start) {
    const folder = denoDirIn(cache, FOLDER_PREFIX + crypto.randomUUID());
    this.#key = keyOf(surroundings);
    this.#codeFolder = join(folder, "code");
    const rehearsal = join(this.#codeFolder, "rehearsal.ts");
    using stack = new DisposableStack();
    stack.defer(() => removeIfThere(folder));
    makePrivateFolder(this.#codeFolder);
    const lock = stack.use(openLockOfFolder(folder));
    lock.lockSync(true);
    Deno.writeTextFileSync(rehearsal, REHEARSAL);
    const code = { files: [this.#codeFolder], denoDir: join(folder, "deno") };
    this.process = start({ ...surroundings, code, grants: { ...NO_GRANTS, access: "read" } });
    stack.move();
    Deno.unrefTimer(this.#idleTimer = setTimeout(() => this.process.end(), LIMITS.idleMs));
    this.gone = this.process.gone.then(async () => {
      clearTimeout(this.#idleTimer);
      lock.close();
      await Deno.remove(folder, { recursive: true }).catch(() => {});
    });
    this.process.send({ type: "rehearse", url: pathToFileURL(rehearsal).href });
    this.process.keepHostAlive(false);
  }

  /** Whether a process that started now would be confined just as this one is. */
  fits(surroundings: Surroundings): boolean {
    return this.process.usable && this.#key === keyOf(surroundings) && infoAt(this.#codeFolder) !== undefined;
  }

  /** Copies a tool's files to where the process can read them. Gives the copy of the first, or nothing if that fails. */
  receive(files: string[]): string | undefined {
    clearTimeout(this.#idleTimer);
    // A copy's path ends with the original's, so that a stack trace still names that.
    const copyOf = (file: string) => join(this.#codeFolder, file.replace(/^(\w):/, "$1"));
    try {
      for (const file of files) {
        makePrivateFolder(dirname(copyOf(file)));
        Deno.writeFileSync(copyOf(file), Deno.readFileSync(file));
      }
    } catch {
      return void this.process.end();
    }
    this.process.keepHostAlive(true);
    return copyOf(files[0]);
  }
}

/** Removes the folders of spares whose hosts were killed. */
async function removeAbandoned(cache: string): Promise<void> {
  for await (const { name } of Deno.readDir(denoDirIn(cache, ""))) {
    const folder = denoDirIn(cache, name);
    if (!name.startsWith(FOLDER_PREFIX) || !isAbandoned(folder)) continue;
    await Deno.remove(folder, { recursive: true }).catch(() => {});
  }
}

function isAbandoned(folder: string): boolean {
  const changedAt = quietInfoAt(folder)?.mtime?.getTime();
  if (changedAt === undefined || Date.now() - changedAt < NEW_MS) return false;
  using lock = openLockOfFolder(folder);
  return lock.tryLockSync(true);
}

/** The guest's inode counts, since a process keeps the folder that it was given even if another takes its place. */
function keyOf({ install, packages, externalPaths, workspace, protectedPaths }: Surroundings): string {
  const guest = [install.guest, infoAt(install.guest)?.ino];
  return JSON.stringify([guest, packages.folder, externalPaths, workspace, protectedPaths.version]);
}
