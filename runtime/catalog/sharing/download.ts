import { installation } from "../../sandbox/installation.ts";
import { fetchGit, type GitFetch } from "./fetch_git.ts";
import { fetchNpm } from "./fetch_npm.ts";
import type { GitAddress, GitOrigin, NpmAddress, NpmOrigin } from "./origin.ts";

/** Fetches what is pinned, or else the newest that an address names. Gives the folder that holds the files. */
export function download(
  address: GitAddress | NpmAddress,
  options: GitFetch,
): Promise<{ from: GitOrigin | NpmOrigin; folder: string }> {
  return "git" in address ? fetchGit(address, options) : fetchNpm(address, options.scratch, installation().deno);
}
