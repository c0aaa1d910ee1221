// Unpacks one npm package, without its dependencies. Deno does it, with the user's own registries and logins, into an
// empty cache, so that the tarball is checked each time. It runs no install script, and unpacks no link.
import { join } from "node:path";
import { messageOf, ToolError } from "../../core/result.ts";
import { nameAndVersionOf, readDenoLock, writeDenoLock } from "../../sandbox/package_pins.ts";
import { DENO_ENV, denoErrorIn } from "../../sandbox/run_deno.ts";
import type { Scratch } from "./scratch.ts";
import { type NpmAddress, npmNameOf, type NpmOrigin } from "./origin.ts";

/** Fetches the version that is pinned, or else the newest that fits. Gives the folder that holds its files. */
export async function fetchNpm(
  address: NpmAddress | NpmOrigin,
  scratch: Scratch,
  deno: string,
): Promise<{ from: NpmOrigin; folder: string }> {
  const lock = join(scratch.path, "deno.lock");
  const env = { ...DENO_ENV, DENO_DIR: join(scratch.path, "deno") };
  const run = (command: string, ...args: string[]) =>
    scratch.run(deno, { args: [command, "--no-config", `--lock=${lock}`, ...args], env }).catch((error) => {
      const said = denoErrorIn(messageOf(error));
      throw new ToolError(said, /checksum did not match/.test(said) ? "CONFLICT" : error.code);
    });

  const name = npmNameOf(address.npm);
  const pinned = "version" in address ? address : undefined;
  await run("install", "--lockfile-only", "--entrypoint", `npm:${pinned ? `${name}@${pinned.version}` : address.npm}`);
  const { specifiers = {}, npm = {} } = readDenoLock(lock);
  const id = `${name}@${Object.values(specifiers)[0]}`;
  const [, version] = nameAndVersionOf(id);
  const { integrity, tarball } = npm[id] ?? {};
  if (integrity === undefined) {
    throw new ToolError("The registry gives no hash of its tarball, so it cannot be pinned.");
  }
  if (pinned && integrity !== pinned.integrity) {
    throw new ToolError(`The registry now has another tarball for version ${version} than the pinned one.`, "CONFLICT");
  }

  const exact = `${name}@${version}`;
  writeDenoLock(lock, { specifiers: { [`npm:${exact}`]: version }, npm: { [exact]: { integrity, tarball } } });
  await run("cache", `npm:${exact}`);
  const { npmPackages } = JSON.parse(new TextDecoder().decode(await run("info", "--json", `npm:${exact}`)));
  const from = { npm: address.npm, ...address.path && { path: address.path }, version, integrity };
  return { from, folder: npmPackages[exact].localPath };
}
