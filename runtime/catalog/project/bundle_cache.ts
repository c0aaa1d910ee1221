import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Semaphore } from "../../core/async.ts";
import { infoAt, quietInfoAt } from "../../core/files/disk.ts";
import { isObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { idOf } from "../../core/sha256.ts";
import { markUsed } from "../../sandbox/caches.ts";
import { type Sources, stampAt } from "../../sandbox/sources.ts";
import { readCached, writePrivateFile } from "../../state/private_file.ts";
import { type BundleRequest, type BundleResult, type Dependency, digestOf, type Project, stateAt } from "./project.ts";

const IS_SOURCE = import.meta.url.endsWith(".ts");
/** How long the thread waits for another tool, or the next edit. */
const IDLE_MS = 10_000;

export const WASM_NAME = "esbuild.wasm";

export function wasmFile(): string {
  return fileURLToPath(import.meta.resolve(IS_SOURCE ? `esbuild-wasm/${WASM_NAME}` : `./${WASM_NAME}`));
}

/** Makes the bundles of tools that import their project's code, and keeps each until a file that went into it changes. */
export class BundleCache {
  readonly #turn = new Semaphore(1);
  #thread?: Worker;
  #idleTimer?: ReturnType<typeof setTimeout>;
  #abandon?: (error: Error) => void;

  constructor(private readonly place: string, private readonly buildId: string, private readonly closing: AbortSignal) {
    closing.addEventListener("abort", () => {
      this.#abandon?.(closing.reason);
      this.#endThread();
    });
  }

  async bundle({ files: ownFiles, hash }: Sources, project: Project): Promise<BundleResult> {
    this.closing.throwIfAborted();
    const request = { project, ownFiles, place: this.place };
    const record = join(this.place, `${idOf(`${this.buildId}\n${ownFiles[0]}`)}.json`);
    const key = idOf(JSON.stringify([request, hash]));
    const stored = readCached(record);
    const earlier = isObject(stored) && stored.key === key ? stored.result as BundleResult : undefined;
    const result = (earlier && ifStillTrue(earlier)) ?? await this.#inThread(request);
    if (result !== earlier) writePrivateFile(record, JSON.stringify({ key, result }));
    if (result.bundle) markUsed(result.bundle.folder);
    return result;
  }

  async #inThread(request: BundleRequest): Promise<BundleResult> {
    using _turn = await this.#turn.take();
    this.closing.throwIfAborted();
    clearTimeout(this.#idleTimer);
    const entry = new URL(IS_SOURCE ? "bundler_thread.ts" : "bundler_thread.js", import.meta.url);
    const thread = this.#thread ??= new Worker(entry, { type: "module" });
    const { promise, resolve, reject } = Promise.withResolvers<BundleResult>();
    this.#abandon = reject;
    thread.onmessage = ({ data }) => resolve(data);
    thread.onerror = (event) => {
      event.preventDefault();
      reject(new Error(`Its project's code could not be bundled: ${event.message}`));
    };
    const tooSlow = () => reject(new Error(`Its project's code was not bundled within ${LIMITS.bundleMs / 1000} s.`));
    const timer = setTimeout(tooSlow, LIMITS.bundleMs);
    try {
      thread.postMessage({ request, wasmFile: wasmFile() });
      const result = await promise;
      this.#idleTimer = setTimeout(() => this.#endThread(), IDLE_MS);
      return result;
    } catch (error) {
      this.#endThread();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #endThread(): void {
    clearTimeout(this.#idleTimer);
    this.#thread?.terminate();
    this.#thread = undefined;
  }
}

/** `earlier` if no stamp has changed; with new stamps if files were only touched; and otherwise nothing. */
function ifStillTrue(earlier: BundleResult): BundleResult | undefined {
  if (earlier.bundle && !infoAt(earlier.bundle.entry)) return undefined;
  const dependencies: Dependency[] = [];
  let wasTouched = false;
  for (const [path, stamp, found] of earlier.dependencies) {
    const stampNow = stampAt(path);
    if (stamp === null || stamp !== stampNow) {
      if (!isAsFound(path, found)) return undefined;
      wasTouched = true;
    }
    dependencies.push([path, stampNow, found]);
  }
  return wasTouched ? { ...earlier, dependencies } : earlier;
}

function isAsFound(path: string, found: string): boolean {
  if (!found.startsWith("sha256:")) return stateAt(path) === found;
  const info = quietInfoAt(path);
  return info?.isFile === true && info.size <= LIMITS.projectBytes && digestOf(Deno.readFileSync(path)) === found;
}
