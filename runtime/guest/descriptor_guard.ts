// Deno checks no permission when node:fs changes a file's mode, owner or times through a descriptor, even one that was
// opened only for reading. bubblewrap's read-only mounts refuse that; behind the other walls, this guard does.
import { ToolError } from "../core/result.ts";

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
