// `deno task compile`, `deno task install` and `deno task pack`.
import { delimiter, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import project from "../../deno.json" with { type: "json" };
import { leadsToFolder } from "../core/files/disk.ts";
import { ConfigError, messageOf } from "../core/result.ts";
import { isPresetName } from "../policy/policy.ts";
import { installation } from "../sandbox/installation.ts";
import { userHome } from "../state/home.ts";
import { compile, pack } from "./artifacts.ts";

const USAGE =
  `deno task compile [--output FILE] [--launcher native|sh] [--compiler DENO] [--tools DIR]... [--policy FILE]
deno task install [--dir DIR] [--launcher native|sh] [--tools DIR]... [--policy FILE]
deno task pack [--output FILE] [--tools DIR]... [--policy FILE]`;

const TEXT = { type: "string" } as const;
const OPTIONS = {
  output: TEXT,
  dir: TEXT,
  launcher: TEXT,
  compiler: TEXT,
  policy: TEXT,
  tools: { ...TEXT, multiple: true },
  help: { type: "boolean" },
} as const;
const UNSUPPORTED_OPTIONS: Record<string, string[]> = {
  compile: ["dir"],
  install: ["output"],
  pack: ["dir", "launcher", "compiler"],
};
const WINDOWS = Deno.build.os === "windows";

async function build([task, ...args]: string[], scratch: string): Promise<void> {
  const { values } = parseArgs({ args, options: OPTIONS });
  if (values.help) return console.log(USAGE);
  const { root, deno } = installation();
  // `deno task` starts in the checkout, but relative paths are meant from the user's folder.
  const given = (path: string) => resolve((Deno.cwd() === root && Deno.env.get("INIT_CWD")) || ".", path);
  const tools = (values.tools ?? []).map(given);
  const missing = tools.find((folder) => !leadsToFolder(folder));
  if (missing) throw new ConfigError(`--tools takes a folder, and there is none at ${missing}.`);
  const foreign = UNSUPPORTED_OPTIONS[task]?.find((option) => option in values);
  if (foreign) throw new ConfigError(`"deno task ${task}" takes no --${foreign}.\n${USAGE}`);
  const baked = {
    tools,
    policy: values.policy && (isPresetName(values.policy) ? values.policy : given(values.policy)),
  };
  const name = WINDOWS ? "toolcrib.exe" : "toolcrib";
  let folder = join(root, "dist");
  if (task === "install") folder = values.dir ? given(values.dir) : installFolder();
  const output = values.output
    ? given(values.output)
    : join(folder, task === "pack" ? `toolcrib-${project.version}.tgz` : name);
  checkWritable(output);

  let kind = "npm package";
  if (task === "pack") await pack(output, baked, scratch);
  else {
    // The sh launcher starts sooner and needs no download, so `install` prefers it. Native suits a file to distribute.
    const { launcher = task === "install" && !WINDOWS ? "sh" : undefined } = values;
    if (launcher !== undefined && launcher !== "native" && launcher !== "sh") {
      throw new ConfigError(`--launcher is native or sh, not "${launcher}".`);
    }
    const compiler = values.compiler ? given(values.compiler) : deno;
    kind = `${await compile({ ...baked, output, launcher, compiler }, scratch, console.error)} launcher`;
  }
  console.error(`Wrote ${output} (${kind}, ${(Deno.statSync(output).size / 1e6).toFixed(1)} MB).`);
  if (task === "install" && !isOnPath(folder)) console.error(`Add ${folder} to your PATH to run it as "toolcrib".`);
}

/** Checked first, so that the user does not wait for a whole build to learn of it. */
function checkWritable(output: string): void {
  if (leadsToFolder(output)) throw new ConfigError(`${output} is a folder. Name the file to write.`);
  try {
    Deno.mkdirSync(dirname(output), { recursive: true });
    Deno.removeSync(Deno.makeTempFileSync({ dir: dirname(output) }));
  } catch (error) {
    throw new ConfigError(`${output} cannot be written. Name another place. (${messageOf(error)})`);
  }
}

/** Where to install: the first of the usual folders for a user's programs that is on the PATH and writable. */
function installFolder(): string {
  const root = Deno.env.get("DENO_INSTALL_ROOT");
  const home = userHome();
  if (root) return /[\\/]bin$/.test(root) ? resolve(root) : resolve(root, "bin");
  if (!home) throw new ConfigError("HOME is not set. Say where to install with --dir.");
  const own = [".local/bin", ".deno/bin", "bin"].map((folder) => join(home, folder));
  return own.find(isOnPath) ?? ["/usr/local/bin"].find((folder) => isOnPath(folder) && isWritable(folder)) ?? own[0];
}

function isOnPath(folder: string): boolean {
  return (Deno.env.get("PATH") ?? "").split(delimiter).some((entry) => entry !== "" && resolve(entry) === folder);
}

function isWritable(folder: string): boolean {
  try {
    Deno.removeSync(Deno.makeTempFileSync({ dir: folder }));
    return true;
  } catch {
    return false;
  }
}

const scratch = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "toolcrib-build-" }));
try {
  await build(Deno.args, scratch);
} catch (error) {
  const isUsage = String((error as { code?: string }).code).startsWith("ERR_PARSE_ARGS");
  console.error(isUsage ? `${messageOf(error)}\n${USAGE}` : messageOf(error));
  Deno.exitCode = isUsage || error instanceof ConfigError ? 2 : 1;
} finally {
  Deno.removeSync(scratch, { recursive: true });
}
