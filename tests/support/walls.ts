import { openHost } from "../../runtime/host/host.ts";
import { chooseWall, WALLS } from "../../runtime/sandbox/walls/wall.ts";
import { IS_CI } from "./programs.ts";

/** Why each wall that does not work on this machine does not. */
const FAULTS = new Map();
for (const name of WALLS) await chooseWall(name).catch((error) => FAULTS.set(name, error.message));

/**
 * A test for each wall: `wallTest(walls, name, [options,] (wall, t) => {})`. One whose wall does not work here is skipped
 * and says why, except in CI, where it fails. Another platform's wall gets no test.
 */
export function wallTest(walls, name, ...rest) {
  const test = rest.pop();
  const [options = {}] = rest;
  for (const wall of walls.filter((one) => WALLS.includes(one))) {
    const fault = FAULTS.get(wall);
    if (fault === undefined) {
      Deno.test(`${wall}: ${name}`, options, (t) => test(wall, t));
    } else {
      Deno.test({ name: `${wall}: ${name} (${fault})`, ignore: !IS_CI }, () => {
        throw new Error(`CI must test every wall. ${fault}`);
      });
    }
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
