import { Buffer } from "node:buffer";
import { infoAt } from "../core/files/disk.ts";
import { type Change, Draft, type Entry, SKIP_CLOSED } from "../core/files/draft.ts";
import { absoluteOf, ancestorsOf } from "../core/files/relative_path.ts";

/** Up to this size a file is read, to see whether it would only get its own content back. */
const COMPARED_BYTES = 16 * 2 ** 20;

/** Where the reverse of a journal's steps is staged. */
export interface Staging {
  readonly draft: Draft;
  add(change: Change): void;
  /** Makes a change to `path` from now on a conflict. */
  observe(path: string): void;
}

/**
 * Takes the reverse of many entries, and passes on only what they come to: a file that was edited thirty times is
 * written once, and one that was made and deleted again not at all. Moves and changes of mode stay in their order.
 */
export class NetChanges implements Staging {
  /** The workspace after all that has been added. */
  readonly draft: Draft;
  /** The paths at which the target is behind. */
  readonly #behind = new Set<string>();
  /** For each folder, those of them that lie beneath it. */
  readonly #beneath = new Map<string, string[]>();

  /** The target gets a "replace" for a file that takes another's place. */
  constructor(private readonly target: Staging) {
    this.draft = new Draft(target.draft.root, SKIP_CLOSED);
  }

  observe(path: string): void {
    this.target.observe(path);
  }

  add(change: Change): void {
    if (change.op === "move" || change.op === "chmod") {
      const places = change.op === "move" ? [change.from, change.path] : [change.path];
      this.#catchUp(places.flatMap((place) => [...ancestorsOf(place), place, ...this.#beneath.get(place) ?? []]));
      for (const place of places) this.#beneath.delete(place);
      this.target.add(change);
    } else {
      this.#noteBehind(change.path);
    }
    this.draft.apply(change);
  }

  finish(): void {
    this.#catchUp([...this.#behind]);
  }

  #noteBehind(path: string): void {
    this.#behind.add(path);
    for (const folder of ["", ...ancestorsOf(path)]) {
      if (!this.#beneath.has(folder)) this.#beneath.set(folder, []);
      this.#beneath.get(folder)!.push(path);
    }
  }

  /** In sorted order a folder comes before what is in it. */
  #catchUp(paths: string[]): void {
    for (const path of paths.sort()) if (this.#behind.delete(path)) this.#pass(path);
  }

  #pass(path: string): void {
    const { target } = this;
    const [wanted, present] = [this.draft.get(path), target.draft.get(path)];
    const from = wanted?.source;
    if (from !== undefined && from === present?.source) return;
    if (from !== undefined && wanted?.kind === "file" && present?.kind === "file") {
      if (!this.#isSameFile(from, present)) target.add({ op: "replace", from, path });
      return;
    }
    if (present) target.add({ op: "remove", path });
    if (wanted) target.add(from === undefined ? { op: "mkdir", path } : { op: "copy", from, path });
  }

  #isSameFile(kept: string, present: Entry): boolean {
    if (!("info" in present)) return false;
    const { size, mode } = infoAt(kept)!;
    const isReadable = mode === null || (mode & 0o400) !== 0;
    if (size !== present.info.size || mode !== present.info.mode || size > COMPARED_BYTES || !isReadable) return false;
    const current = Deno.readFileSync(absoluteOf(this.draft.root, present.source));
    return Buffer.compare(Deno.readFileSync(kept), current) === 0;
  }
}
