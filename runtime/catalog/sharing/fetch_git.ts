// Reads files out of a git repository. It is fetched into a bare one and never checked out, so no hook, filter or
// submodule can run, and only regular files come out of it. The user's own git settings give the logins and proxies.
import { dirname, join } from "node:path";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { hostProgram } from "../../sandbox/programs.ts";
import { makePrivateFolder } from "../../state/private_file.ts";
import type { Scratch } from "./scratch.ts";
import { type GitAddress, type GitOrigin, isInnerPath, withoutLogin } from "./origin.ts";

export interface GitFetch {
  scratch: Scratch;
  /** No git is taken from this folder, where a tool could have put one. */
  workspace: string;
  /** Whether git may ask for a login at the terminal. */
  mayPrompt: boolean;
  /** Each picks files to write, by their paths in the repository. The first choice that is within the limits counts. */
  wanted: ((path: string) => boolean)[];
}

/** These would lead git to the repository of a hook that toolcrib was started from. */
const LOCAL_VARIABLE = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|SHALLOW_FILE|\w*OBJECT_DIRECTOR\w+)$/;

const SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];

type Git = (args: string[], input?: string) => Promise<Uint8Array>;

/** Fetches the commit that is pinned, or else what the ref names now. Gives the folder that holds the files. */
export async function fetchGit(
  address: GitAddress | GitOrigin,
  options: GitFetch,
): Promise<{ from: GitOrigin; folder: string }> {
  const git = gitIn(join(options.scratch.path, "repository"), address.git, options);
  await git(["init", "--quiet", "--bare", "--template="]);
  const from = "commit" in address ? await fetchPinned(git, address) : await fetchNewest(git, address);
  const folder = join(options.scratch.path, "files");
  await writeFiles(git, from.commit, folder, options.wanted);
  return { from, folder };
}

function gitIn(repository: string, url: string, { scratch, workspace, mayPrompt }: GitFetch): Git {
  const program = hostProgram("git", workspace);
  if (program === undefined) throw new ToolError("git is needed to fetch it, and is not on the PATH.");
  const env = {
    ...Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => !LOCAL_VARIABLE.test(name))),
    // One of its messages is looked for below.
    LANGUAGE: "en",
    GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
    // A local repository could otherwise name a program with which to fetch the objects that it lacks.
    GIT_NO_LAZY_FETCH: "1",
    GIT_NO_REPLACE_OBJECTS: "1",
    ...!mayPrompt && { GIT_TERMINAL_PROMPT: "0" },
  };
  const common = [`--git-dir=${repository}`, ...SETTINGS.flatMap((setting) => ["-c", setting])];
  return async (args, input) => {
    try {
      // In a session of its own, ssh has no terminal to ask at.
      return await scratch.run(
        program,
        { args: [...common, ...args], env, clearEnv: true, detached: !mayPrompt },
        input,
      );
    } catch (error) {
      if (!(error instanceof ToolError) || error.code === "LIMIT") throw error;
      const [, login] = url === withoutLogin(url) ? [] : /\/\/([^/]*)@/.exec(url)!;
      const said = (login?.split(":") ?? []).filter(Boolean)
        .reduce((text, secret) => text.replaceAll(secret, "***"), messageOf(error));
      throw new ToolError(`git says: ${said.replace(/^fatal: /gm, "").replace(/\s*\n\s*/g, " ")}`);
    }
  };
}

function fetchRefs(git: Git, url: string, refspecs: string[], ...options: string[]): Promise<unknown> {
  return git(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", ...options, "--", url, ...refspecs]);
}

/** Without its history, unless the server only serves files and cannot leave that out. */
function fetchOne(git: Git, url: string, revision: string): Promise<unknown> {
  return fetchRefs(git, url, [revision], "--depth=1").catch((error) => {
    if (!/support shallow/.test(messageOf(error))) throw error;
    return fetchRefs(git, url, [revision]);
  });
}

async function commitOf(git: Git, revision: string): Promise<string> {
  return new TextDecoder().decode(await git(["rev-parse", "--verify", `${revision}^{commit}`])).trim();
}

async function fetchNewest(git: Git, { git: url, ref, path }: GitAddress): Promise<GitOrigin> {
  const place = { git: withoutLogin(url), ...path && { path } };
  try {
    await fetchOne(git, url, ref ?? "HEAD");
  } catch (error) {
    if (!/^[\da-f]{7,40}$/.test(ref ?? "")) throw error;
    return { ...place, ref, commit: await fetchFromHistory(git, url, ref!) };
  }
  return { ...place, ...ref && { ref }, commit: await commitOf(git, "FETCH_HEAD") };
}

async function fetchPinned(git: Git, from: GitOrigin): Promise<GitOrigin> {
  await fetchOne(git, from.git, from.commit).catch((error) => {
    if (error.code === "LIMIT") throw error;
    return fetchFromHistory(git, from.git, from.commit);
  });
  return from;
}

/** A short id cannot be asked for, and some servers give a commit only as part of a branch. */
async function fetchFromHistory(git: Git, url: string, commit: string): Promise<string> {
  await fetchRefs(git, url, ["+refs/heads/*:refs/fetched/heads/*", "+refs/tags/*:refs/fetched/tags/*"]);
  return await commitOf(git, commit).catch(() => {
    throw new ToolError(`The repository has no commit ${commit}. Its history may have been rewritten.`, "CONFLICT");
  });
}

async function writeFiles(git: Git, commit: string, folder: string, wanted: GitFetch["wanted"]): Promise<void> {
  const listing = new TextDecoder().decode(await git(["ls-tree", "-r", "-l", "-z", commit]));
  const all = Array.from(
    listing.matchAll(/(?<=^|\0)100\d{3} blob (\w+) +(\d+)\t([^\0]*)/g),
    ([, id, size, path]) => ({ id, size: Number(size), path }),
  ).filter(({ path, size }) => isInnerPath(path) && size <= LIMITS.toolFileBytes);
  const blobs = wanted.map((isWanted) => all.filter(({ path }) => isWanted(path))).find((chosen) =>
    chosen.length <= LIMITS.sourceFiles && chosen.reduce((sum, { size }) => sum + size, 0) <= LIMITS.sourceBytes
  );
  if (!blobs) {
    const bounds = `${LIMITS.sourceFiles} files or ${LIMITS.sourceBytes / 2 ** 20} MB`;
    throw new ToolError(`It has over ${bounds} of code. Name the tools' folder, as in URL#REF:PATH.`, "LIMIT");
  }
  const output = await git(["cat-file", "--batch"], blobs.map(({ id }) => `${id}\n`).join(""));
  makePrivateFolder(folder);
  let offset = 0;
  for (const { id, size, path } of blobs) {
    offset += `${id} blob ${size}\n`.length;
    makePrivateFolder(dirname(join(folder, path)));
    Deno.writeFileSync(join(folder, path), output.subarray(offset, offset + size));
    offset += size + 1;
  }
}
