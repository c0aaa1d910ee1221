import assert from "node:assert/strict";
import { Journal } from "../../runtime/changes/journal.ts";
import { openHost } from "../../runtime/host/host.ts";
import { homeFolders } from "../../runtime/state/home.ts";
import { wallTest } from "./walls.ts";

/** Each wall with each mechanism that it can have. */
export const SETUPS = [
  { wall: "bubblewrap", mechanism: "overlay" },
  { wall: "bubblewrap", mechanism: "checkpoint" },
  { wall: "landlock", mechanism: "checkpoint" },
  { wall: "flags", mechanism: "checkpoint" },
];

export const OVERLAY = SETUPS.filter(({ mechanism }) => mechanism === "overlay");
export const CHECKPOINTS = SETUPS.filter(({ mechanism }) => mechanism === "checkpoint");

/** A test for each setup: `commandTest(setups, name, [options,] (setup, t) => {})`. */
export function commandTest(setups, name, ...rest) {
  const test = rest.pop();
  for (const setup of setups) {
    wallTest([setup.wall], `${setup.mechanism}: ${name}`, ...rest, (_wall, t) => test(setup, t));
  }
}

/** The variables that give a toolcrib process this setup. */
export function envOf({ wall, mechanism }) {
  return { TOOLCRIB_WALL: wall, TOOLCRIB_OVERLAY: mechanism === "overlay" ? "" : "0" };
}

/**
 * A host with this setup, under `yolo` unless another policy is given. With `answer` a person is there, and `asked`
 * holds the requests. `sh` runs a command that must succeed, and gives its data.
 */
export async function shellIn(s, { wall, mechanism }, { answer = undefined, ...options } = {}) {
  const defaults = { workspace: s.workspace, tools: [s.tools], home: s.home, policy: "yolo" };
  const host = await openHost({ ...defaults, wall, overlay: mechanism === "overlay", ...options });
  const asked = [];
  const confirm = answer === undefined ? undefined : (request) => {
    asked.push(request);
    return typeof answer === "function" ? answer(request) : answer;
  };
  const call = (name, args = {}, more = {}) =>
    host.call(name, args, { frontend: "library", session: "test", confirm, ...more });
  const ok = async (name, args = {}, more = {}) => {
    const result = await call(name, args, more);
    assert.ok(result.success, `${name} ${JSON.stringify(args)} failed: ${result.code}: ${result.error}`);
    return result.data;
  };
  return {
    host,
    asked,
    call,
    ok,
    async fails(code, name, args = {}, more = {}) {
      const result = await call(name, args, more);
      assert.equal(result.code, code, JSON.stringify(result));
      return result.error;
    },
    async sh(command, more = {}) {
      const data = await ok("run_shell", { command, timeoutMs: 120_000, ...more });
      assert.equal(data.status, 0, `${command}: ${data.stderr}`);
      return data;
    },
    [Symbol.asyncDispose]: () => host[Symbol.asyncDispose](),
  };
}

/** The workspace's journal, newest first. */
export function historyOf(s) {
  return [...new Journal(homeFolders(s.home), s.workspace).history()];
}
