import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gitIn } from "./git.ts";
import { run } from "./scratch.ts";
import { useSharedCache } from "./shared_cache.ts";

/** A git repository beside the workspace. `commit` writes some files, or deletes those that are `null`. */
export async function repository(s, files, name = "kit") {
  const folder = join(s.root, name);
  Deno.mkdirSync(folder);
  const git = gitIn(folder);
  const commit = async (changes) => {
    for (const [path, text] of Object.entries(changes)) {
      if (text === null) Deno.removeSync(join(folder, path));
      else s.write(join(folder, path), text);
    }
    await git("add -A && git commit -qm change");
  };
  await git("init -qb main");
  await commit(files);
  return { folder, url: pathToFileURL(folder).href, git, commit };
}

/** Someone who runs toolcrib in a folder. With `name`, they have an empty home of their own. */
export function user(s, { env = {}, name = undefined, workspace = s.workspace } = {}) {
  const home = name ? join(s.root, name) : s.home;
  if (name) {
    Deno.mkdirSync(home);
    useSharedCache(home);
  }
  const cli = (...args) => s.cli([...args, "--workspace", workspace], { env: { ...env, TOOLCRIB_HOME: home } });
  const ends = async (code, args) => {
    const result = await cli(...args);
    assert.equal(result.code, code, `${args.join(" ")}\n${result.stdout}${result.stderr}`);
    return result.stdout + result.stderr;
  };
  return {
    home,
    /** Each gives all that the command printed. */
    ok: (...args) => ends(0, args),
    fails: (code, ...args) => ends(code, args),
    /** A tool's data, or its error. */
    async call(tool) {
      const { data, error } = JSON.parse((await cli("call", tool, "--json", "--policy", "yolo")).stdout);
      return data ?? error;
    },
  };
}

/** Commits the workspace, and clones it as git for Windows would, with CRLF. Gives the clone's path. */
export async function checkout(s, name = "checkout") {
  await gitIn(s.workspace)("init -qb main && git add -A && git commit -q --allow-empty -m project");
  const { code, stderr } = await run("git", ["clone", "-qc", "core.autocrlf=true", s.workspace, join(s.root, name)]);
  assert.equal(code, 0, stderr);
  return join(s.root, name);
}

export const lockOf = (s) => JSON.parse(s.read("toolcrib.lock"));

export function editLock(s, edit) {
  const lock = lockOf(s);
  edit(lock);
  s.write("toolcrib.lock", JSON.stringify(lock));
}
