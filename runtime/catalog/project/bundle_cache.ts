import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Semaphore } from "../../core/async.ts";
import { infoAt, quietInfoAt } from "../../core/files/disk.ts";
import { isObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { idOf } from "../../core/sha256.ts";
import { markUsed } from "../../sandbox/caches.ts";
import type { Installation } from "../../sandbox/installation.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { type Sources, stampAt } from "../../sandbox/sources.ts";
import { readCached, writePrivateFile } from "../../state/private_file.ts";
import {
  type BundleRequest,
  type BundleResult,
  type Dependency,
  digestOf,
  IS_SOURCE,
  type Project,
  stateAt,
} from "./project.ts";

/** Makes the bundles of tools that import their project's code, and keeps each until a file that went into it changes. */
export class BundleCache {
  readonly #slots = new Semaphore(2);

  constructor(private readonly place: string, private readonly sandbox: Sandbox) {}

  async bundle({ files: ownFiles, hash }: Sources, project: Project): Promise<BundleResult> {
    const request = { project, ownFiles, place: this.place };
    const record = join(this.place, `${idOf(`${this.sandbox.install.buildId}\n${ownFiles[0]}`)}.json`);
    const key = idOf(JSON.stringify([request, hash]));
    const stored = readCached(record);
    const earlier = isObject(stored) && stored.key === key ? stored.result as BundleResult : undefined;
    const result = (earlier && ifStillTrue(earlier)) ?? await this.#bundleAnew(request);
    this.sandbox.closing.throwIfAborted();
    if (result !== earlier) writePrivateFile(record, JSON.stringify({ key, result }));
    if (result.bundle) markUsed(result.bundle.folder);
    return result;
  }

  async #bundleAnew(request: BundleRequest): Promise<BundleResult> {
    const { install, closing } = this.sandbox;
    using _slot = await this.#slots.take();
    closing.throwIfAborted();
    return await this.sandbox.awaitAtClose(runBundler(install, request, closing));
  }
}

async function runBundler(
  { deno, root }: Installation,
  request: BundleRequest,
  closing: AbortSignal,
): Promise<BundleResult> {
  const program = IS_SOURCE
    ? [`--config=${join(root, "deno.json")}`, fileURLToPath(new URL("bundler_main.ts", import.meta.url))]
    : ["--no-config", "--no-lock", "--no-npm", join(root, "host", "bundler.js")];
  // V8 would spend more time on optimising esbuild than on running it.
  const options = ["--quiet", "--allow-all", "--deny-net", "--deny-run", "--v8-flags=--liftoff-only"];
  const child = new Deno.Command(deno, {
    args: ["run", ...options, ...program],
    cwd: root,
    env: { NO_COLOR: "1", DENO_NO_PACKAGE_JSON: "1", DENO_NO_UPDATE_CHECK: "1" },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    signal: AbortSignal.any([closing, AbortSignal.timeout(LIMITS.bundleMs)]),
  }).spawn();
  const sending = new Blob([JSON.stringify(request)]).stream().pipeTo(child.stdin).catch(() => {});
  const [{ success, signal, stdout, stderr }] = await Promise.all([child.output(), sending]);
  if (success) return JSON.parse(new TextDecoder().decode(stdout));
  const why = signal
    ? `it was stopped, or took over ${LIMITS.bundleMs / 1000} s.`
    : new TextDecoder().decode(stderr).trim().split("\n")[0];
  throw new Error(`Its project's code could not be bundled: ${why}`);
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
