import { toolSource } from "./runtime.ts";

/** Makes each of the changes that it is given and can make. */
export const BATCH = toolSource(
  { classification: "DESTRUCTIVE", preview: true },
  `async ({ changes }, { files }) => {
    for (const [method, ...args] of changes) {
      await files[method](...args.map((arg) => Array.isArray(arg) ? new Uint8Array(arg) : arg)).catch(() => {});
    }
    const seen = [];
    for await (const { path } of files.walk()) seen.push(path);
    return seen;
  }`,
);

/** A change for that tool, among so few paths that many collide. */
export function randomChange(random) {
  const path = () => [0, ...random.list(2, () => 0)].map(() => random.pick(["a", "b", "c", "\u00e9"])).join("/");
  return random.pick([
    () => ["write", path(), random.list(9, () => random.int(0, 255))],
    () => ["mkdir", path()],
    () => [random.pick(["copy", "move"]), path(), path()],
    () => ["remove", path()],
  ])();
}
