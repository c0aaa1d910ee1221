// `deno task compile`, `deno task install` and `deno task pack`.
import "../frontends/terminal/require_deno.ts";
import { delimiter, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import project from "../../deno.json" with { type: "json" };
import { leadsToFolder } from "../core/files/disk.ts";
import { ConfigError, messageOf } from "../core/result.ts";
import { isPresetName } from "../policy/policy.ts";
import { installation } from "../sandbox/installation.ts";
import { userHome } from "../state/home.ts";
import { compile, type CompileOptions, compilerFault, type Launcher, pack } from "./artifacts.ts";
import { isForWindows, type Target, targetNamed } from "./target.ts";

const USAGE =
  `deno task compile [--target OS-ARCH] [--output FILE] [--launcher native|sh|zip] [--compiler DENO] [--tools DIR]... [--policy FILE]
deno task install [--dir DIR] [--launcher native|sh] [--tools DIR]... [--policy FILE]
deno task pack [--output FILE] [--tools DIR]... [--policy FILE]

OS is linux, macos or windows. ARCH is x64 or arm64.`;

const TEXT = { type: "string" } as const;
const OPTIONS = {
  target: TEXT,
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
  install: ["output", "target"],
  pack: ["dir", "launcher", "compiler", "target"],
};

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
  let folder = join(root, "dist");
  if (task === "install") folder = values.dir ? given(values.dir) : installFolder();
  const target = values.target === undefined ? undefined : targetNamed(values.target);
  const name = task === "pack" ? `toolcrib-${project.version}.tgz` : executableName(target);
  let output = values.output ? given(values.output) : join(folder, name);
  checkWritable(output);

  let kind = "npm package";
  if (task === "pack") await pack(output, baked, scratch);
  else {
    const compiler = values.compiler ? given(values.compiler) : deno;
    const launcher = await chooseLauncher(task, values.launcher, { output, compiler, target }, scratch);
    if (launcher === "zip") output = output.replace(/\.exe$/i, ".zip");
    await compile({ ...baked, output, launcher, compiler, target }, scratch);
    kind = launcher === "zip" ? "zip file" : `${launcher} launcher`;
  }
  console.error(`Wrote ${output} (${kind}, ${(Deno.statSync(output).size / 1e6).toFixed(1)} MB).`);
  if (task === "install" && !isOnPath(folder)) console.error(`Add ${folder} to your PATH to run it as "toolcrib".`);
}

function executableName(target: Target | undefined): string {
  return `toolcrib${target ? `-${target.name}` : ""}${isForWindows(target) ? ".exe" : ""}`;
}

/** The launcher that was `asked` for. With none it is native, or the one that needs no stub if `deno compile` fails. */
async function chooseLauncher(
  task: string,
  asked: string | undefined,
  { output, compiler, target }: Pick<CompileOptions, "output" | "compiler" | "target">,
  scratch: string,
): Promise<Launcher> {
  const stubless = isForWindows(target) ? "zip" : "sh";
  const canBeStubless = task === "compile" || stubless === "sh";
  if (asked === stubless && canBeStubless) return stubless;
  if (asked !== undefined && asked !== "native") {
    const choices = canBeStubless ? `native or ${stubless}` : "native";
    throw new ConfigError(`--launcher is ${choices} for ${target?.name ?? "this platform"}, not "${asked}".`);
  }
  // The sh launcher starts sooner and needs no download, so `install` prefers it. Native suits a file to distribute.
  const prefersStubless = stubless === "sh" ? task === "install" : /\.zip$/i.test(output);
  if (asked === undefined && prefersStubless) return stubless;

  const fault = await compilerFault(compiler, scratch, target);
  if (fault === undefined) return "native";
  if (asked === "native" || !canBeStubless) {
    throw new ConfigError(
      `deno compile failed: ${fault}\nThe native launcher needs Deno's stub. "deno task compile --launcher ${stubless}" does not.`,
    );
  }
  const why = /error: (.*)/.exec(fault)?.[1] ?? fault.split("\n")[0];
  const instead = stubless === "zip" ? "a zip file" : "the sh launcher";
  console.error(`deno compile does not work here, so this is ${instead}. (${why})`);
  return stubless;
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
