import assert from "node:assert/strict";
import { Checkpoint } from "../../runtime/changes/checkpoint/checkpoint.ts";
import { commit } from "../../runtime/changes/commit.ts";
import { Journal } from "../../runtime/changes/journal.ts";
import { stageUndo } from "../../runtime/changes/undo.ts";
import { Protection } from "../../runtime/core/files/protection.ts";
import { LIMITS } from "../../runtime/core/limits.ts";
import { homeFolders } from "../../runtime/state/home.ts";
import { run } from "./scratch.ts";

const NO_RULES = { protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] };
const GIT_ENV = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_OPTIONAL_LOCKS: "0",
  ...{ GIT_AUTHOR_NAME: "A", GIT_AUTHOR_EMAIL: "a@example.com" },
  ...{ GIT_COMMITTER_NAME: "A", GIT_COMMITTER_EMAIL: "a@example.com" },
};

/** Checkpoints of a scratch workspace, around a plain shell. */
export function checkpointsIn(s, { root = s.home, workspace = s.workspace, ...extent } = {}) {
  const home = homeFolders(root);
  const journal = new Journal(home, workspace);
  const author = { tool: "run_shell" };
  const bounds = { root: workspace, access: "remove", protection: new Protection(NO_RULES) };
  const take = () => Checkpoint.take({ home, journal, author, roots: [""], excluded: [], alsoCovers: [], ...extent });
  const stage = (id, options = {}) => stageUndo(journal, bounds, { id: String(id), ...options });
  const sh = async (script) => {
    const { code, stdout, stderr } = await run("sh", ["-ec", script], { cwd: workspace, env: GIT_ENV });
    assert.equal(code, 0, `${script}: ${stderr}`);
    return stdout;
  };
  return {
    home,
    journal,
    take,
    stage,
    sh,
    /** Gives the comparison, and the change's `id`. */
    async command(script) {
      await using checkpoint = await take();
      await sh(script);
      return { ...await checkpoint.compare(), id: await checkpoint.record() };
    },
    /** Gives the id of the undo. */
    async undo(id, options = {}) {
      const { changes } = await stage(id, options);
      return await commit(changes, { journal, author: { tool: "undo_change" }, notify: assert.fail });
    },
  };
}

/** Lowers limits for as long as the result lives, so that a test need not make a gigabyte. */
export function withLimits(limits) {
  const usual = { ...LIMITS };
  Object.assign(LIMITS, limits);
  return { [Symbol.dispose]: () => void Object.assign(LIMITS, usual) };
}
