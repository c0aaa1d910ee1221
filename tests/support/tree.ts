import { createHash } from "node:crypto";
import { useSharedCache } from "./shared_cache.ts";

/** Every path beneath a folder, with its permissions and its content's digest or its target. */
export function snapshot(root, prefix = "") {
  const found = {};
  for (const { name } of Deno.readDirSync(root)) {
    const path = `${root}/${name}`;
    const { isFile, isSymlink, mode } = Deno.lstatSync(path);
    const content = isSymlink
      ? Deno.readLinkSync(path)
      : isFile
      ? createHash("sha256").update(Deno.readFileSync(path)).digest("hex")
      : "";
    found[prefix + name] = `${mode.toString(8)} ${content}`;
    if (!isFile && !isSymlink) Object.assign(found, snapshot(path, `${prefix}${name}/`));
  }
  return found;
}

/** A toolcrib home on another file system than the usual one, if the machine has such a place. */
export function otherDisk() {
  if (!HAS_OTHER_DISK) return undefined;
  const path = Deno.makeTempDirSync({ dir: "/dev/shm", prefix: "toolcrib-test-" });
  useSharedCache(path);
  return {
    path,
    [Symbol.dispose]() {
      new Deno.Command("chmod", { args: ["-R", "u+rwx", path] }).outputSync();
      Deno.removeSync(path, { recursive: true });
    },
  };
}

export const HAS_OTHER_DISK = await Promise.all([Deno.stat("/dev/shm"), Deno.stat(Deno.env.get("TMPDIR") ?? "/tmp")])
  .then(([a, b]) => a.dev !== b.dev, () => false);
