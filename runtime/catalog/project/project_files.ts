import { relative } from "node:path";
import { infoAt, isRealPath, realPathOf } from "../../core/files/disk.ts";
import { decodeText } from "../../core/files/encoding.ts";
import { Protection } from "../../core/files/protection.ts";
import { isInGitFolder, relativeTo } from "../../core/files/relative_path.ts";
import { LIMITS } from "../../core/limits.ts";
import { stampAt } from "../../sandbox/sources.ts";
import { type Dependency, digestOf, type Project, stateAt } from "./project.ts";

export interface ReadFile {
  bytes: Uint8Array;
  digest: string;
  mode: number;
}

/**
 * The bundler's only way to the disk. It runs outside the sandbox, so this is what keeps it within the project and away from
 * protected files. It notes every path that the result depends on.
 */
export class ProjectFiles {
  readonly root: string;
  readonly #protections: { folder: string; protection: Protection }[];
  readonly #dependencies = new Map<string, Dependency>();
  readonly #read = new Map<string, ReadFile>();
  #bytes = 0;

  constructor({ root, protections }: Project) {
    this.root = root;
    this.#protections = protections.map(({ folder, rules }) => ({ folder, protection: new Protection(rules) }));
  }

  get dependencies(): Dependency[] {
    return [...this.#dependencies.values()];
  }

  /** A path as messages and digests name it. */
  nameOf(path: string): string {
    return relative(this.root, path).replaceAll("\\", "/");
  }

  /** Notes that the result depends on what is at `path`. A folder needs no note, since the files in it have theirs. */
  note(path: string): void {
    if (this.#dependencies.has(path)) return;
    const stamp = stampAt(path);
    const found = stateAt(path);
    if (found !== "directory") this.#dependencies.set(path, [path, stamp, found]);
  }

  /** A clause that says why the file at this real path may not be imported, if it may not. */
  objectionTo(path: string): string | undefined {
    const inProject = relativeTo(this.root, path);
    if (inProject === undefined) return `lies outside the trusted folder ${this.root}`;
    const isHidden = this.#protections.some(({ folder, protection }) => {
      const inFolder = relativeTo(folder, path);
      return inFolder !== undefined && protection.restrictionOn(inFolder) === "hidden";
    });
    return isHidden || isInGitFolder(inProject) ? "is protected" : undefined;
  }

  /** The text of a settings file such as package.json. One that may not be read counts as missing. */
  settingsAt(path: string): string | undefined {
    this.note(path);
    const real = realPathOf(path);
    if (real === undefined || this.objectionTo(real) || !infoAt(real)?.isFile) return undefined;
    return this.text(real);
  }

  text(path: string): string {
    return decodeText(this.read(path).bytes);
  }

  /** `path` is a real path. Each file is read once, so what is hashed is what is bundled. */
  read(path: string): ReadFile {
    const known = this.#read.get(path);
    if (known) return known;
    const objection = this.objectionTo(path);
    if (objection) throw new Error(`${this.nameOf(path)} ${objection}.`);
    const stamp = stampAt(path);
    const { isFile, size, ino, mode } = Deno.lstatSync(path);
    if (!isFile) throw new Error(`${this.nameOf(path)} is not a regular file.`);
    this.#bytes += size;
    if (this.#bytes > LIMITS.projectBytes || this.#read.size >= LIMITS.projectFiles) {
      throw new Error(`It imports over ${LIMITS.projectFiles} files or ${LIMITS.projectBytes} bytes of its project.`);
    }
    using handle = Deno.openSync(path);
    // A program could have put a link to a secret here since the path was judged.
    if (!isRealPath(path) || handle.statSync().ino !== ino || infoAt(path)?.ino !== ino) {
      throw new Error(`${this.nameOf(path)} was replaced while it was read.`);
    }
    const bytes = readUpTo(handle, size);
    const file = { bytes, digest: digestOf(bytes), mode: mode ?? 0o600 };
    this.#read.set(path, file);
    this.#dependencies.set(path, [path, stamp, file.digest]);
    return file;
  }
}

function readUpTo(handle: Deno.FsFile, size: number): Uint8Array {
  const bytes = new Uint8Array(size);
  let done = 0;
  while (done < size) {
    const count = handle.readSync(bytes.subarray(done));
    if (count === null) break;
    done += count;
  }
  return bytes.subarray(0, done);
}
