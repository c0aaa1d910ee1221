// Answers the questions that libraries ask about the machine. Deno's flags allow the harmless ones, and still refuse
// those that would identify the user or the machine, so these get neutral answers.
import type { GuestConfig, HostFrame } from "../core/frames.ts";
import { withWalCopies } from "./sqlite.ts";

type Load = Extract<HostFrame, { type: "load" }>;

const HOST_NAME = "localhost";
const USER_NAME = "user";
const LOOPBACK: Deno.NetworkInterfaceInfo = {
  name: "lo",
  family: "IPv4",
  address: "127.0.0.1",
  netmask: "255.0.0.0",
  cidr: "127.0.0.1/8",
  mac: "00:00:00:00:00:00",
  scopeid: null,
};

/** The exports that are replaced below, by module. */
const REPLACED: Record<string, string[] | undefined> = {
  "node:os": ["userInfo", "homedir"],
  "node:process": ["umask"],
  "node:sqlite": ["DatabaseSync"],
};

export function installSystemFacts({ umask, nodeUse, guestConfig }: Load): void {
  // node:os gets its answers from the first two.
  Object.assign(Deno, {
    hostname: () => HOST_NAME,
    networkInterfaces: () => [{ ...LOOPBACK }],
    // No flag allows reading the mask without also changing it, so a new mask is ignored.
    umask: () => umask,
  });
  // Loading Node's modules takes some milliseconds, so only a tool that is likely to use them waits for it.
  if (nodeUse === undefined) return;
  Object.assign(process, { umask: () => umask });
  replaceUser(guestConfig);
  allowExtendingByProto();
  const { cacheDir, folders } = guestConfig ?? {};
  answerForAncestors([Deno.cwd(), ...cacheDir ? [cacheDir] : [], ...folders?.read ?? [], ...folders?.write ?? []]);
  if (nodeUse === "packages") return;
  const sqlite = process.getBuiltinModule("node:sqlite");
  if (guestConfig?.cacheDir) sqlite.DatabaseSync = withWalCopies(sqlite.DatabaseSync, guestConfig.cacheDir);
  redirectNamedImports();
}

/**
 * Deno disables `__proto__`, and older packages set it to a class or its prototype, to extend that. Only that works
 * again. No JSON holds a function, so a key in a model's arguments still cannot change a prototype.
 */
function allowExtendingByProto(): void {
  const disabled = Object.getOwnPropertyDescriptor(Object.prototype, "__proto__");
  const isOfClass = (value: unknown): value is object =>
    typeof value === "function" || (value instanceof Object && value.constructor?.prototype === value);
  Object.defineProperty(Object.prototype, "__proto__", {
    ...disabled,
    set(parent: unknown) {
      if (isOfClass(parent)) Reflect.setPrototypeOf(this, parent);
      else disabled?.set?.call(this, parent);
    },
  });
}

function replaceUser(guestConfig: GuestConfig | undefined): void {
  const os = process.getBuiltinModule("node:os");
  // A package that looks for its settings in the home folder then finds none, and is not refused.
  const homedir = guestConfig?.cacheDir || os.homedir();
  const userInfo = ({ encoding }: { encoding?: string } = {}) => {
    const encoded = (text: string) => encoding === "buffer" ? Buffer.from(text) : text;
    const ids = { uid: Deno.uid() ?? -1, gid: Deno.gid() ?? -1 };
    return { ...ids, username: encoded(USER_NAME), homedir: encoded(homedir), shell: null };
  };
  Object.assign(os, { userInfo, homedir: () => homedir });
}

/** Deno fixes a built-in module's named exports when it loads, so imports go to a module that has the replacements. */
function redirectNamedImports(): void {
  const Module = process.getBuiltinModule("node:module");
  const hooks = Module.registerHooks({
    resolve(specifier, context, next) {
      const module = specifier.startsWith("node:") ? specifier : `node:${specifier}`;
      const names = REPLACED[module];
      if (!names || context.parentURL?.startsWith("data:")) return next(specifier, context);
      const source = `export * from "${module}";
        const replaced = process.getBuiltinModule("${module}");
        export const { ${names.join(", ")} } = replaced;
        export default replaced;`;
      return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
    },
  });
  // Deno cannot require an ES module while a hook is set. By the first require, the static imports are all resolved.
  const { require } = Module.prototype;
  Module.prototype.require = function (id) {
    Module.prototype.require = require;
    hooks.deregister();
    return require.call(this, id);
  };
}

const SOME_FOLDER: Deno.FileInfo = {
  ...{ isFile: false, isDirectory: true, isSymlink: false },
  ...{ isBlockDevice: false, isCharDevice: false, isFifo: false, isSocket: false },
  ...{ mtime: new Date(0), atime: new Date(0), birthtime: new Date(0), ctime: new Date(0) },
  ...{ size: 0, dev: 0, ino: 0, mode: 0o40755, nlink: 1, uid: 0, gid: 0, rdev: 0, blksize: 4096, blocks: 0 },
};

/**
 * Packages that make or copy a folder often look at each folder above it, and some look at the working directory as
 * they load. The flags may refuse that. That those folders exist is plain from the paths, so they get stand-in details.
 */
function answerForAncestors(known: string[]): void {
  const standIn = (path: string | URL, error: unknown): Deno.FileInfo => {
    const isOnTheWay = known.some((folder) => `${folder}/`.startsWith(String(path).replace(/\/?$/, "/")));
    if (!(error instanceof Deno.errors.NotCapable) || path === "" || !isOnTheWay) throw error;
    // A package that compares inodes must not take one for another.
    return { ...SOME_FOLDER, ino: String(path).length };
  };
  for (const name of ["stat", "lstat"] as const) {
    const [later, now] = [Deno[name], Deno[`${name}Sync`]];
    Deno[name] = (path) => later(path).catch((error) => standIn(path, error));
    Deno[`${name}Sync`] = (path) => {
      try {
        return now(path);
      } catch (error) {
        return standIn(path, error);
      }
    };
  }
}
