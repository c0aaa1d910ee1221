import { join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import { canonicalJson, own } from "../../core/json.ts";
import type { Manifest } from "../../core/manifest.ts";
import { idOf } from "../../core/sha256.ts";
import type { ProjectCode } from "../../sandbox/grants.ts";
import type { HomeFolders } from "../../state/home.ts";
import { RecordFolder } from "../../state/private_file.ts";
import { type Digests, DIGESTS_FILE } from "./project.ts";

interface Accepted {
  /** The hash of the tool file and its helpers. */
  ownHash: string;
  /** The bundle's hash. It is empty if the tool's imports could not be bundled. */
  hash: string;
  digests: Digests;
  /** The bundle that `digests` came from. */
  folder?: string;
  /** A change in the project needs its own approval, even if the tool has been edited too. */
  isWaiting?: boolean;
}

/** How a file defined its tools before its project's code changed. */
interface Defined {
  ownHash: string;
  definitions: string[];
}

/**
 * For each tool file, the state of its project's code that may run with more than READ grants: the one in which toolcrib
 * first loaded it, or the last that a person has approved.
 */
export class AcceptedCode {
  readonly #records: RecordFolder<Accepted>;
  readonly #defined: RecordFolder<Defined>;

  constructor(home: HomeFolders) {
    this.#records = new RecordFolder(join(home.state, "project-code"), 1);
    this.#defined = new RecordFolder(join(home.state, "project-tools"), 1);
  }

  /**
   * Accepts a tool that is seen for the first time, and what its author's own edit has brought in. Without `code`, its
   * imports are broken or lead to nothing of the project, and whoever alters that in the project has changed it.
   */
  observe(toolFile: string, ownHash: string, code?: ProjectCode): void {
    const id = idOf(toolFile);
    const earlier = this.#records.get(id);
    if (!earlier && this.#exists(id)) return;
    if (!earlier) return code ? this.accept(toolFile, code) : this.#records.put(id, { ownHash, hash: "", digests: {} });
    const isEdited = earlier.ownHash !== ownHash;
    if (code && code.hash === earlier.hash) {
      // Settings may have changed with no effect on the code. A later prompt should not name those.
      if (earlier.isWaiting || earlier.folder !== code.folder) this.accept(toolFile, code);
    } else if (code && isEdited && !earlier.isWaiting && onlyAddsOrDrops(earlier.digests, digestsOf(code))) {
      this.accept(toolFile, code);
    } else if (isEdited || (code && !earlier.isWaiting)) {
      const { hash, digests, isWaiting } = earlier;
      this.#records.put(id, { ownHash, hash, digests, isWaiting: isWaiting || code !== undefined });
    }
  }

  /** Nothing if `code` is accepted. Otherwise the files that differ, which may be none if only a link has changed. */
  changesIn(toolFile: string, code: ProjectCode): string[] | undefined {
    const accepted = this.#records.get(idOf(toolFile));
    if (accepted?.hash === code.hash) return undefined;
    return Object.entries(digestsOf(code)).filter(([name, digest]) => own(accepted?.digests ?? {}, name) !== digest)
      .map(([name]) => name);
  }

  accept(toolFile: string, code: ProjectCode): void {
    const { ownHash, hash, folder } = code;
    this.#records.put(idOf(toolFile), { ownHash, hash, folder, digests: digestsOf(code) });
  }

  /** Notes how `code` defines the file's tools, unless that may be the doing of a change that is not accepted. */
  noteDefinitions(toolFile: string, { ownHash, hash }: ProjectCode, manifests: Manifest[]): void {
    const id = idOf(toolFile);
    const earlier = this.#defined.get(id);
    const isSameFile = earlier?.ownHash === ownHash;
    if (isSameFile && this.#records.get(id)?.hash !== hash) return;
    const definitions = manifests.map(definitionOf);
    if (!isSameFile || earlier.definitions.join() !== definitions.join()) {
      this.#defined.put(id, { ownHash, definitions });
    }
  }

  isDefinedAsBefore(toolFile: string, manifest: Manifest): boolean {
    return this.#defined.get(idOf(toolFile))?.definitions.includes(definitionOf(manifest)) ?? false;
  }

  /** A record that cannot be read must not count as a first sight. */
  #exists(id: string): boolean {
    return infoAt(this.#records.fileOf(id)) !== undefined;
  }
}

/** Stands for all by which a policy knows a tool. */
function definitionOf({ name, category, classification, permissions, preview, alwaysAsk, enabled }: Manifest): string {
  return idOf(canonicalJson({ name, category, classification, permissions, preview, alwaysAsk, enabled }));
}

function digestsOf({ folder }: ProjectCode): Digests {
  return JSON.parse(Deno.readTextFileSync(join(folder, DIGESTS_FILE)));
}

/** If files have both come and gone, a new one may have taken the place of another, as a.ts does of a.js. */
function onlyAddsOrDrops(before: Digests, after: Digests): boolean {
  const isPartOf = (part: Digests, whole: Digests) =>
    Object.entries(part).every(([name, digest]) => own(whole, name) === digest);
  return isPartOf(before, after) || isPartOf(after, before);
}
