import { join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import type { HomeFolders } from "../state/home.ts";
import { removeIfThere, writePrivateFile } from "../state/private_file.ts";

/**
 * Digests of arguments, for the state folder. A plain or salted digest would give a short secret away to anyone who
 * tries every value, so these have a random key. The key lies in the cache, which no tool can read and which is not
 * part of a copy of the state. If it is lost, no digest matches and the person is asked again.
 */
export class KeyedDigests {
  readonly #keyFile: string;

  constructor(home: HomeFolders) {
    this.#keyFile = join(home.cache, "approvals.key");
  }

  of(text: string): string {
    if (!infoAt(this.#keyFile)) this.#makeKey();
    // Loaded only now, since node:crypto would slow every start.
    // deno-lint-ignore no-process-global
    const { createHmac } = process.getBuiltinModule("node:crypto");
    return createHmac("sha256", Deno.readTextFileSync(this.#keyFile)).update(text).digest("hex");
  }

  /** A link fails where a file is, so of several processes that make a key, all use the first. */
  #makeKey(): void {
    const draft = `${this.#keyFile}.${crypto.randomUUID()}`;
    writePrivateFile(draft, crypto.getRandomValues(new Uint8Array(32)).toHex());
    try {
      Deno.linkSync(draft, this.#keyFile);
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    } finally {
      removeIfThere(draft);
    }
  }
}
