// Shows a command's changes to a person. What git and builds keep for themselves is summed up, and what could run code
// later comes first, so that neither can push the other out of a prompt.
import { infoAt, type Kind } from "../core/files/disk.ts";
import { type Change, Draft, SKIP_CLOSED } from "../core/files/draft.ts";
import { absoluteOf, gitFolderOf, isInGitFolder } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { printableLine } from "../core/printable.ts";
import { counted } from "../core/wording.ts";
import type { Bounds } from "./change_set.ts";
import { abovePackages, buildFoldersAbove, isGitSetting, ownFileTest } from "./command_paths.ts";
import { type Described, describeWrite, type Diff, effortBudget, extent, fitToPrompt, withoutPatch } from "./diff.ts";

/** A file or link that comes or changes. `from` holds its new content. */
interface Arrival {
  path: string;
  from: string;
  kind: Kind;
}

export function compareCommand(changes: Draft, bounds: Bounds, clean?: (text: string) => string): Diff {
  const view = new CommandView(bounds);
  for (const change of changes.changes) view.add(change);
  return fitToPrompt(view.described(), clean);
}

class CommandView {
  /** The workspace as it is before the change that is being described. */
  readonly #draft: Draft;
  readonly #effort = effortBudget();
  readonly #isOwnFile: ReturnType<typeof ownFileTest>;
  readonly #first: Described[] = [];
  readonly #ordinary: Described[] = [];
  /** For each folder that is summed up, how many of its files change. */
  readonly #summed = new Map<string, number>();
  /** For each folder, its permissions before the first change of them and after the last. */
  readonly #modes = new Map<string, { before: number; after: number }>();

  constructor(private readonly bounds: Bounds) {
    this.#draft = new Draft(bounds.root, SKIP_CLOSED);
    this.#isOwnFile = ownFileTest(bounds.protection);
  }

  add(change: Change): void {
    const { path } = change;
    if (change.op === "chmod") {
      this.#modes.set(path, { before: change.before, ...this.#modes.get(path), after: change.after });
    } else if (change.op === "remove") this.#addRemoval(path);
    else if (change.op === "move") {
      this.#first.push(withoutPatch("move", path, `move ${printableLine(change.from)} to ${printableLine(path)}`));
    } else if ("from" in change) this.#addArrivals(path, change.from);
    else this.#ordinary.push(newFolder(path));
    this.#draft.apply(change);
  }

  described(): Described[] {
    const modes = [...this.#modes].filter(([, { before, after }]) => before !== after);
    return [
      ...this.#first,
      ...this.#ordinary,
      ...modes.map(([path, { before, after }]) =>
        withoutPatch("other", path, `chmod ${printableLine(path || ".")} (${modeChange(before, after)})`)
      ),
      ...Array.from(
        this.#summed,
        ([folder, files]) =>
          withoutPatch("other", folder, `change ${counted(files, "file")} in ${printableLine(folder)}`),
      ),
    ];
  }

  #addRemoval(path: string): void {
    const isFolder = this.#draft.get(path)?.kind === "directory";
    const summary = this.#summaryFolderOf(path);
    // Losing a whole folder of git's, such as its objects, is worth a line of its own.
    if (summary !== undefined && summary !== path && !(isFolder && isInGitFolder(path))) return this.#count(summary);
    const list = this.#canRunCode(path) ? this.#first : this.#ordinary;
    list.push(withoutPatch("delete", path, `delete ${printableLine(path)} (${extent(this.#draft, path)})`));
    if (!isFolder || summary !== undefined) return;
    for (const [inner, kind] of this.#draft.tree(path)) {
      const isListed = kind !== "directory" && this.#summaryFolderOf(inner) === undefined;
      if (isListed) list.push(withoutPatch("delete", inner, `delete ${printableLine(inner)}`));
    }
  }

  #addArrivals(path: string, from: string): void {
    for (const [source, kind] of this.#draft.tree(from)) {
      const inner = path + source.slice(from.length);
      const summary = this.#summaryFolderOf(inner);
      if (kind === "directory") {
        if (inner === path && summary === undefined) this.#ordinary.push(newFolder(path));
        continue;
      }
      const arrival = { path: inner, from: source, kind };
      if (this.#canRunCode(inner)) this.#first.push(this.#describe(arrival));
      else if (summary === undefined) this.#ordinary.push(this.#describe(arrival));
      else this.#count(summary);
    }
  }

  #describe({ path, from, kind }: Arrival): Described {
    const noted = (action: "create" | "change", note: string) =>
      withoutPatch(action, path, `${action} ${printableLine(path)} (${note})`);
    if (kind === "symlink") return noted("create", `a link to ${printableLine(Deno.readLinkSync(from))}`);
    if (kind !== "file") return noted("create", "a special file");
    const { size, mode } = infoAt(from)!;
    const old = this.#draft.get(path);
    const oldMode = old && "info" in old ? old.info.mode : mode;
    const described = this.#compare(path, from, size) ??
      noted(old ? "change" : "create", `${counted(size, "byte")}; not compared`);
    if (oldMode === mode) return described;
    return { ...described, line: described.line.replace(/\)$/, `; ${modeChange(oldMode!, mode!)})`) };
  }

  /** Gives nothing for a secret, or for a file that is too large or cannot be read. */
  #compare(path: string, from: string, size: number): Described | undefined {
    if (size > LIMITS.wholeFileBytes || this.bounds.protection.restrictionOn(path) === "hidden") return undefined;
    try {
      return describeWrite(this.#draft, path, Deno.readFileSync(absoluteOf(this.#draft.root, from)), this.#effort());
    } catch (error) {
      if (error instanceof Deno.errors.PermissionDenied) return undefined;
      throw error;
    }
  }

  #canRunCode(path: string): boolean {
    return this.#isOwnFile(path, true) || isGitSetting(abovePackages(path)) ||
      this.bounds.isStartupFile?.(path) === true;
  }

  #summaryFolderOf(path: string): string | undefined {
    if (isInGitFolder(path)) return gitFolderOf(path);
    return buildFoldersAbove(path).find((folder) => folder !== path || this.#draft.get(path)?.kind === "directory");
  }

  #count(folder: string): void {
    this.#summed.set(folder, (this.#summed.get(folder) ?? 0) + 1);
  }
}

function newFolder(path: string): Described {
  return withoutPatch("other", path, `create folder ${printableLine(path)}`);
}

export function modeChange(before: number, after: number): string {
  return `mode ${(before & 0o7777).toString(8)} becomes ${(after & 0o7777).toString(8)}`;
}
