import { infoAt } from "../core/files/disk.ts";
import type { HomeFolders } from "../state/home.ts";
import type { Code } from "./grants.ts";
import { withGuestBundle } from "./guest_bundle.ts";
import type { Installation } from "./installation.ts";
import { arePresent, basePackages, type Packages, toolPackages } from "./packages.ts";
import type { Snapshots } from "./snapshots.ts";

/** Provides what a guest loads: its bundle and its packages. Either is made again if the cache has been cleared. */
export class GuestFiles {
  #basePackages?: Promise<Packages>;
  #bundled?: Promise<Installation>;

  /** `awaitAtClose` is given each task that writes to the cache. */
  constructor(
    private readonly install: Installation,
    private readonly home: HomeFolders,
    private readonly snapshots: Snapshots,
    private readonly awaitAtClose: <T>(task: Promise<T>) => Promise<T>,
  ) {}

  /** The installation with its guest bundle. */
  async bundledInstall(): Promise<Installation> {
    const earlier = this.#bundled;
    const install = await earlier;
    if (install && infoAt(install.guest)) return install;
    if (this.#bundled === earlier) this.#bundled = this.awaitAtClose(withGuestBundle(this.install, this.home.cache));
    return this.#bundled!;
  }

  /** The tool's own packages, or else those that every guest has. */
  async packagesOf(code: Code): Promise<Packages> {
    if (code.packagesFor && !code.defersPackages) await this.fetchDeferred(code);
    if (code.packages) {
      if (!arePresent(code.packages)) code.packages = await this.fetch(code.project?.packagesOf ?? code.files[0]);
      return code.packages;
    }
    const earlier = this.#basePackages;
    const packages = await earlier?.catch(() => undefined);
    if (packages && arePresent(packages)) return packages;
    if (this.#basePackages === earlier) this.#basePackages = this.awaitAtClose(basePackages(this.install, this.home));
    return this.#basePackages!;
  }

  /** Fetches the packages that `file` imports. */
  async fetch(file: string): Promise<Packages> {
    this.snapshots.refuseIfTampered([file]);
    return await this.awaitAtClose(toolPackages(this.install, this.home, file));
  }

  /** Fetches the packages of the libraries that a tool has so far run without. */
  async fetchDeferred(code: Code): Promise<void> {
    code.packages ??= await this.awaitAtClose(toolPackages(this.install, this.home, code.files[0], code.packagesFor));
  }
}
