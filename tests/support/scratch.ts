import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { useSharedCache } from "./shared_cache.ts";

export const CHECKOUT = Deno.realPathSync(fileURLToPath(new URL("../..", import.meta.url)));

export const FROM_SOURCE = (_root) => [Deno.execPath(), "run", "-A", join(CHECKOUT, "cli.ts")];

function temporaryFolder() {
  return Deno.realPathSync(Deno.makeTempDirSync({ prefix: "toolcrib-test-" }));
}

/** Removes a path if it exists, though it holds folders that their owner may not list or change. */
export async function removeTree(path) {
  try {
    await Deno.remove(path, { recursive: true });
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return;
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
    await run("chmod", ["-R", "u+rwx", path]);
    await Deno.remove(path, { recursive: true });
  }
}

/**
 * A workspace holding `files`, a tool folder and a toolcrib home, all removed afterwards. `start` gives the command.
 * With `emptyCache` the home shares nothing with other tests, as at a user's first start.
 */
export function scratch(
  files = {},
  { name = "workspace", start = FROM_SOURCE, root = temporaryFolder(), emptyCache = false } = {},
) {
  const [workspace, tools, home] = [name, "tools", "home"].map((folder) => join(root, folder));
  for (const folder of [workspace, tools, home]) Deno.mkdirSync(folder);
  if (!emptyCache) useSharedCache(home);
  const env = { TOOLCRIB_HOME: home, TOOLCRIB_POLICY: "", NO_COLOR: "1" };
  const at = (path) => resolve(workspace, path);
  const write = (path, content) => {
    Deno.mkdirSync(dirname(at(path)), { recursive: true });
    Deno.writeFileSync(at(path), typeof content === "string" ? new TextEncoder().encode(content) : content);
    return at(path);
  };
  for (const [path, content] of Object.entries(files)) write(path, content);
  const [program, ...startArgs] = start(root);
  const cliArgs = (...args) => [
    ...[...startArgs, ...args, "--tools", tools],
    ...args.includes("--workspace") ? [] : ["--workspace", workspace],
  ];
  return {
    root,
    workspace,
    tools,
    home,
    env,
    at,
    write,
    program,
    cliArgs,
    read: (path) => Deno.readTextFileSync(at(path)),
    exists: (path) => existsSync(at(path)),
    tool: (name, source) => write(join(tools, name.includes(".") ? name : `${name}.ts`), source),
    cli: (args, options = {}) => run(program, cliArgs(...args), { ...options, env: { ...env, ...options.env } }),
    /** The result object of `call --json`. */
    async call(tool, args = {}, more = [], options = {}) {
      const { stdout, stderr } = await this.cli(["call", tool, JSON.stringify(args), "--json", ...more], options);
      if (stdout === "") throw new Error(`No result: ${stderr}`);
      return JSON.parse(stdout);
    },
    [Symbol.asyncDispose]() {
      return removeTree(root);
    },
  };
}

export async function run(command, args, { stdin = undefined, ...options } = {}) {
  const child = new Deno.Command(command, {
    args,
    ...options,
    stdin: stdin === undefined ? "null" : "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const sent = stdin === undefined || new Blob([stdin]).stream().pipeTo(child.stdin).catch(() => {});
  const [{ code, stdout, stderr }] = await Promise.all([child.output(), sent]);
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}
