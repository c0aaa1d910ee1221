import { openHost } from "../../runtime/gate/host.ts";
import { chooseWall, WALLS } from "../../runtime/sandbox/walls/wall.ts";

/** The walls that work on this machine. Tests of the others are skipped, and say so. */
export const WORKING = [];
for (const name of WALLS) await chooseWall(name).then(() => WORKING.push(name), () => {});

export function wallTest(walls, name, test) {
  for (const wall of walls) {
    Deno.test({
      name: `${wall}: ${name}`,
      ignore: !WORKING.includes(wall),
      fn: (t) => test(wall, t),
    });
  }
}

/** A host behind one wall, under `yolo` unless another policy is given. */
export async function behind(wall, s, options = {}) {
  const host = await openHost({
    workspace: s.workspace,
    tools: [s.tools],
    home: s.home,
    policy: "yolo",
    wall,
    ...options,
  });
  return {
    call: (name, args = {}, hooks = {}) => host.call(name, args, { frontend: "library", session: "test", ...hooks }),
    [Symbol.asyncDispose]: () => host[Symbol.asyncDispose](),
  };
}
