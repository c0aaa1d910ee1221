import { dirname, join, relative } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { isObject } from "../../core/json.ts";
import { makePrivateFolder } from "../../state/private_file.ts";
import type { ProjectFiles } from "./project_files.ts";
import type { ProjectSettings } from "./settings.ts";

const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

/**
 * The installed packages that look for files of their own as they run: fonts, WebAssembly, a native addon. Each is
 * copied whole beside the bundle, so that those files are hashed too and the tool needs no access to the project.
 */
export class PackageCopies {
  readonly #folders = new Set<string>();
  readonly #files: string[] = [];
  /** pnpm's links, with their real targets. */
  readonly #links = new Map<string, string>();

  constructor(private readonly files: ProjectFiles, private readonly settings: ProjectSettings) {}

  /** Where the copy of a file is, relative to the bundle's folder. */
  placeOf(path: string): string {
    return join("files", this.files.nameOf(path));
  }

  addPackageOf(file: string): void {
    this.#add(PACKAGE_FOLDER.exec(file)?.[0] ?? dirname(file));
  }

  /** Optional dependencies come along, since that is how a package gets the binary for this platform. */
  #add(folder: string): void {
    if (this.#folders.has(folder)) return;
    this.#folders.add(folder);
    this.#readAll(folder);
    const optional = this.settings.at(join(folder, "package.json"))?.optionalDependencies;
    for (const name of Object.keys(isObject(optional) ? optional : {})) {
      if (!/^(@\w[\w.-]*\/)?\w[\w.-]*$/.test(name)) continue;
      const place = this.settings.foldersFrom(folder).map((above) => join(above, "node_modules", name)).find(
        realPathOf,
      );
      const real = place && realPathOf(place);
      if (!real || this.files.objectionTo(real) || PACKAGE_FOLDER.exec(real)?.[0] !== real) continue;
      if (real !== place) this.#links.set(place, real);
      this.#add(real);
    }
  }

  #readAll(folder: string): void {
    for (const { name, isFile, isDirectory } of Deno.readDirSync(folder)) {
      const path = join(folder, name);
      if (name === "node_modules" || name.endsWith(".map") || this.files.objectionTo(path)) continue;
      if (isDirectory) this.#readAll(path);
      if (!isFile) continue;
      this.files.read(path);
      this.#files.push(path);
    }
  }

  get copied(): string[] {
    return this.#files;
  }

  /** The links come last, so that no file is written through one. */
  writeInto(bundleFolder: string): void {
    const copyOf = (path: string) => {
      const copy = join(bundleFolder, this.placeOf(path));
      makePrivateFolder(dirname(copy));
      return copy;
    };
    for (const path of this.#files) {
      const { bytes, mode } = this.files.read(path);
      Deno.writeFileSync(copyOf(path), bytes, { mode: mode & 0o100 | 0o600 });
    }
    const links = Array.from(this.#links, ([link, target]) => [copyOf(link), relative(dirname(link), target)]);
    for (const [link, target] of links) Deno.symlinkSync(target, link, { type: "dir" });
  }
}
