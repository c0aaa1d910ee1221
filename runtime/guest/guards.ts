// Guards against what Deno's flags cannot forbid. They run in the tool's own process, so they stop accidents, not a tool
// that sets out to get round them. The flags, the kernel wall and the host's checks do not depend on them.
import { realPathOf } from "../core/files/disk.ts";
import { isWithin, nameOf, namesOf, parentOf, relativeTo } from "../core/files/relative_path.ts";
import type { GuestConfig } from "../core/frames.ts";
import { foldPath } from "../core/files/spelling.ts";
import { ToolError } from "../core/result.ts";
import { neededBy } from "./refusal.ts";

type Callback = (error: unknown, fd?: number) => void;
type Method = (...args: unknown[]) => unknown;

/** `fixed` are the paths that the process must not move, nor any folder above them. */
export function installGuards(guestConfig: GuestConfig | undefined, fixed: string[]): void {
  redirectStdio();
  // Web storage needs no permission and outlives the process.
  for (const name of ["localStorage", "sessionStorage", "caches"]) Reflect.deleteProperty(globalThis, name);
  if (!guestConfig || guestConfig.preview) return;
  const { access, classification, programs, native } = guestConfig;
  // The host judges what such a WRITE tool removes.
  const isJudged = classification === "WRITE" && (programs.length > 0 || native);
  if (access === "remove" || isJudged) forbidMoving(fixed);
  else if (access === "write") forbidRemoving(guestConfig);
}

/** Whatever a tool prints goes to stderr, and its stdin is empty. */
function redirectStdio(): void {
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

/** Deno's write permission includes deleting. node:fs removes and renames through these same functions. */
function forbidRemoving({ tool, classification, cacheDir }: GuestConfig): void {
  const check = (verb: string, paths: unknown[]) => {
    const outside = paths.map(String).find((path) =>
      !path.startsWith(cacheDir) || relativeTo(cacheDir, path) === undefined
    );
    if (outside === undefined) return;
    const refusal = `The sandbox refused to ${verb} ${JSON.stringify(outside)}${neededBy([new Error()])}.`;
    const advice = `${tool} is ${classification}; that needs DESTRUCTIVE. Set classification: "DESTRUCTIVE".`;
    throw new ToolError(`${refusal} ${advice}`, "NOT_PERMITTED");
  };
  checkBefore("remove", ([path]) => check("remove", [path]));
  checkBefore("rename", (paths) => check("rename", paths));
}

/** A deny flag names a path, so renaming a folder above it would lift it. */
function forbidMoving(fixed: string[]): void {
  const placeOf = (path: string) => foldPath(namesOf(path).join("/"));
  const places = fixed.map(placeOf);
  checkBefore("rename", (paths) => {
    for (const given of paths) {
      const written = given instanceof URL ? decodeURIComponent(given.pathname) : String(given);
      const trimmed = written.replace(/(?<=.)\/+$/, "");
      const folder = realPathOf(parentOf(trimmed) || (trimmed.startsWith("/") ? "/" : "."));
      const path = folder && placeOf(`${folder}/${nameOf(trimmed)}`);
      if (path === undefined || !places.some((place) => isWithin(place, path))) continue;
      throw new ToolError(
        `The sandbox refused to rename ${JSON.stringify(written)}: it is or holds a protected path or a symbolic link.`,
        "NOT_PERMITTED",
      );
    }
  });
}

/** Runs `check` on the arguments before each call of this Deno function or its synchronous twin. */
function checkBefore(name: "remove" | "rename", check: (args: unknown[]) => void): void {
  wrap(Deno, name, (original) => async (...args) => {
    check(args);
    return await original(...args);
  });
  wrap(Deno, `${name}Sync`, (original) => (...args) => {
    check(args);
    return original(...args);
  });
}

/**
 * Deno checks no permission when node:fs changes a file's mode, owner or times through a descriptor, even one that was
 * opened only for reading. bubblewrap's read-only mounts refuse that; behind the other walls, this guard does.
 */
export function guardDescriptors(): void {
  const fs = process.getBuiltinModule("node:fs");
  const writable = new Set<number>();
  const track = (fd: number, path: unknown) => {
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
    track(fd, path);
    return fd;
  });
  wrap(fs, "open", (open) => (path, ...rest) => {
    const callback = rest.pop() as Callback;
    open(path, ...rest, (error: unknown, fd: number) => {
      if (!error) track(fd, path);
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
    track(handle.fd, path);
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
