import { join, resolve } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { ConfigError } from "../../core/result.ts";
import { authoringKit } from "../../host/admin/tool_files.ts";
import type { HostOptions } from "../../host/options.ts";
import { homeFolders } from "../../state/home.ts";
import { Trust } from "../../workspace/trust.ts";
import { workspacesOf } from "../../workspace/workspace.ts";

const TEST_FILE = /[._]test\.m?[tj]s$/;

/**
 * Runs test files with toolcrib's own Deno, and returns the exit status. Tests are not sandboxed, so the workspace must
 * be trusted.
 */
export async function runTests(options: HostOptions, named: string[], filter?: string): Promise<number> {
  const trust = new Trust(homeFolders(options.home));
  const workspaces = workspacesOf(options).map(({ path }) => path);
  const untrusted = workspaces.find((path) => !trust.has(path));
  if (untrusted) {
    throw new ConfigError(
      `Tests run outside the sandbox, and ${untrusted} is not trusted. If you know its code, run "toolcrib trust" there.`,
    );
  }
  const folders = workspaces.map((path) => join(path, trust.toolFolderNameOf(path)));
  const paths = named.length > 0 ? named : folders.filter(realPathOf);
  const files = paths.flatMap((path) => testsAt(path, workspaces));
  if (files.length === 0) {
    const places = (named.length > 0 ? named : folders).join(", ");
    throw new ConfigError(`There is no *_test.ts in ${places}. "toolcrib new NAME" starts a tool and its test.`);
  }
  const { deno, imports } = authoringKit();
  const args = [
    ...["test", "-A", "--no-check", "--no-config", "--no-lock"],
    `--import-map=data:application/json,${encodeURIComponent(JSON.stringify({ imports }))}`,
    ...filter === undefined ? [] : [`--filter=${filter}`],
    ...files,
  ];
  const env = {
    DENO_NO_PACKAGE_JSON: "1",
    DENO_NO_UPDATE_CHECK: "1",
    RUST_BACKTRACE: "0",
    ...!Deno.stdout.isTerminal() && { NO_COLOR: "1" },
  };
  const child = new Deno.Command(deno, { args, env, cwd: workspaces[0], stdin: "null" }).spawn();
  return (await child.status).code;
}

function testsAt(given: string, workspaces: string[]): string[] {
  const path = realPathOf(resolve(given));
  if (!path) throw new ConfigError(`There is no test file ${JSON.stringify(given)}.`);
  if (workspaces.every((workspace) => relativeTo(workspace, path) === undefined)) {
    throw new ConfigError(`${path} is outside the workspace. Give its folder with --workspace, and trust that.`);
  }
  if (!Deno.statSync(path).isDirectory) return [path];
  return [...Deno.readDirSync(path)]
    .filter(({ name, isDirectory }) => isDirectory ? !/^(\.|node_modules$)/.test(name) : TEST_FILE.test(name))
    .flatMap(({ name }) => testsAt(join(path, name), workspaces)).sort();
}
