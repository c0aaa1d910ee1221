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

// Deno checks no permission when node:fs changes a file's mode, owner or times through a descriptor, even one that was
// opened only for reading. bubblewrap's read-only mounts refuse that; behind the other walls, this guard does.

type Callback = (error: unknown, fd?: number) => void;
type Method = (...args: unknown[]) => unknown;

export function guardDescriptors(): void {
  const fs = process.getBuiltinModule("node:fs");
  const writable = new Set<number>();
  const note = (fd: number, path: unknown) => {
    const { state } = Deno.permissions.querySync({ name: "write", path: path instanceof URL ? path : String(path) });
    if (state === "granted") writable.add(fd);
    else writable.delete(fd);
  };
  const check = (fd: unknown) => {
    if (writable.has(fd as number)) return;
    throw new ToolError(
      "The sandbox refused to change the mode, owner or times of a file that the tool may not write.",
      "NOT_PERMITTED",
    );
  };

  wrap(fs, "openSync", (open) => (path, ...rest) => {
    const fd = open(path, ...rest) as number;
    note(fd, path);
    return fd;
  });
  wrap(fs, "open", (open) => (path, ...rest) => {
    const callback = rest.pop() as Callback;
    open(path, ...rest, (error: unknown, fd: number) => {
      if (!error) note(fd, path);
      callback(error, fd);
    });
  });
  for (const name of ["fchmod", "fchown", "futimes"]) {
    wrap(fs, `${name}Sync`, (change) => (fd, ...rest) => {
      check(fd);
      return change(fd, ...rest);
    });
    wrap(fs, name, (change) => (fd, ...rest) => {
      Promise.try(check, fd).then(() => change(fd, ...rest)).catch(rest.at(-1) as Callback);
    });
  }
  wrap(fs.promises, "open", (open) => async (path, ...rest) => {
    const handle = await open(path, ...rest) as { fd: number };
    note(handle.fd, path);
    for (const name of ["chmod", "chown", "utimes"]) {
      wrap(handle, name, (change) => async (...args) => {
        check(handle.fd);
        return await change(...args);
      });
    }
    return handle;
  });
}

function wrap(owner: object, name: string, around: (original: Method) => Method): void {
  const methods = owner as Record<string, Method>;
  methods[name] = around(methods[name].bind(owner));
}
