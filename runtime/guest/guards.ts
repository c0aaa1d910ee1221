// What no flag can switch off. These guards run in the tool's own process, so they stop accidents, not a tool that
// sets out to get round them; the flags, the kernel wall and the host's checks do not depend on them.
import { realPathOf } from "../core/files/disk.ts";
import { isWithin, nameOf, parentOf, relativeTo } from "../core/files/relative_path.ts";
import type { GuestConfig } from "../core/frames.ts";
import { fold } from "../core/glob.ts";
import { ToolError } from "../core/result.ts";

export function installGuards(guestConfig: GuestConfig | undefined, fixed: string[]): void {
  keepOffTheChannel();
  // Web storage needs no permission and outlives the process.
  for (const name of ["localStorage", "sessionStorage", "caches"]) Reflect.deleteProperty(globalThis, name);
  if (guestConfig?.access === "write" && !guestConfig.preview) forbidRemoving(guestConfig);
  if (guestConfig?.access === "remove" && !guestConfig.preview) forbidMoving(guestConfig, fixed);
}

/** Whatever a tool prints goes to stderr, and its stdin is empty. */
function keepOffTheChannel(): void {
  for (const method of ["log", "info", "debug"] as const) console[method] = console.error;
  Object.defineProperties(Deno.stdout, {
    write: { value: (bytes: Uint8Array) => Deno.stderr.write(bytes) },
    writeSync: { value: (bytes: Uint8Array) => Deno.stderr.writeSync(bytes) },
    writable: { get: () => Deno.stderr.writable },
    close: { value: () => {} },
  });
  Object.defineProperties(Deno.stdin, {
    read: { value: () => Promise.resolve(null) },
    readSync: { value: () => null },
    readable: { get: () => ReadableStream.from([]) },
    close: { value: () => {} },
  });
}

/** No flag tells writing from deleting. node:fs removes and renames through these same functions. */
function forbidRemoving({ tool, classification, cacheDir }: GuestConfig): void {
  const check = (verb: string, paths: unknown[]) => {
    const outside = paths.map(String).find((path) =>
      !path.startsWith(cacheDir) || relativeTo(cacheDir, path) === undefined
    );
    if (outside === undefined) return;
    throw new ToolError(
      `The sandbox refused to ${verb} ${
        JSON.stringify(outside)
      }. ${tool} is ${classification}; that needs DESTRUCTIVE.`,
      "NOT_PERMITTED",
    );
  };
  const { remove, removeSync, rename, renameSync } = Deno;
  Object.assign(Deno, {
    remove: async (...args: Parameters<typeof remove>) => (check("remove", [args[0]]), await remove(...args)),
    removeSync: (...args: Parameters<typeof remove>) => (check("remove", [args[0]]), removeSync(...args)),
    rename: async (...args: Parameters<typeof rename>) => (check("rename", args), await rename(...args)),
    renameSync: (...args: Parameters<typeof rename>) => (check("rename", args), renameSync(...args)),
  });
}

/** A deny flag names a path, so renaming a folder above it would lift it. */
function forbidMoving({ workspace }: GuestConfig, fixed: string[]): void {
  const places = fixed.flatMap((path) => relativeTo(workspace, path) ?? []).map(fold);
  const check = (paths: (string | URL)[]) => {
    for (const given of paths) {
      const written = given instanceof URL ? decodeURIComponent(given.pathname) : String(given);
      const trimmed = written.replace(/(?<=.)\/+$/, "");
      const folder = realPathOf(parentOf(trimmed) || (trimmed.startsWith("/") ? "/" : "."));
      const path = folder && relativeTo(workspace, `${folder}/${nameOf(trimmed)}`);
      if (path === undefined || !places.some((place) => isWithin(place, fold(path)))) continue;
      throw new ToolError(
        `The sandbox refused to rename ${JSON.stringify(written)}: it is or holds a protected path or a symbolic link.`,
        "NOT_PERMITTED",
      );
    }
  };
  const { rename, renameSync } = Deno;
  Object.assign(Deno, {
    rename: async (...args: Parameters<typeof rename>) => (check(args), await rename(...args)),
    renameSync: (...args: Parameters<typeof rename>) => (check(args), renameSync(...args)),
  });
}
