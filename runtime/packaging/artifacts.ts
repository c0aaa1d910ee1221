import { Buffer } from "node:buffer";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import project from "../../deno.json" with { type: "json" };
import { HAS_MODES, PLATFORM } from "../core/platform.ts";
import { ConfigError, messageOf } from "../core/result.ts";
import { runDeno } from "../sandbox/run_deno.ts";
import { removeIfThere } from "../state/private_file.ts";
import { type BakeOptions, buildPayload, BUILT_AT, type BuiltPayload } from "./build_payload.ts";
import type { Contents } from "./launchers/native.ts";
import { denoFileFor, type Target, targetOfProgram } from "./target.ts";

export type Launcher = "native" | "sh" | "zip";

export interface CompileOptions extends BakeOptions {
  output: string;
  launcher: Launcher;
  /** The Deno whose `compile` makes the native launcher. */
  compiler: string;
  /** The default is this platform, with the Deno that is running. */
  target?: Target;
}

/** Writes the single executable or the zip file, replacing `output` atomically. */
export async function compile(options: CompileOptions, scratch: string): Promise<void> {
  const { output, launcher, compiler, target } = options;
  const built = await buildPayload(scratch, options, { target });
  const fresh = join(dirname(output), `.toolcrib-${crypto.randomUUID()}.exe`);
  try {
    if (launcher === "zip") await writeZip(built, fresh);
    else if (launcher === "sh") await writeShExecutable(built, fresh, target);
    else await compileNative(writeNativeSource(built, scratch, target), fresh, compiler, target);
    if (launcher !== "zip" && HAS_MODES) Deno.chmodSync(fresh, 0o755);
    Deno.renameSync(fresh, output);
  } finally {
    removeIfThere(fresh);
  }
}

const PIECE_BYTES = 3 * 2 ** 20;

/** Writes the native launcher and the payload as modules, and returns the main one. */
export function writeNativeSource({ id, folder, files }: BuiltPayload, scratch: string, target?: Target): string {
  const source = join(scratch, "native");
  const parts = files.map((file) => Deno.readFileSync(join(folder, file)));
  const contents: Contents = {
    id,
    builtAt: BUILT_AT.getTime(),
    deno: denoFileFor(target),
    files: files.map((file, i) => [file, parts[i].length]),
  };
  const zipped = gzipSync(Buffer.concat(parts));
  const pieces = Array.from(
    { length: Math.ceil(zipped.length / PIECE_BYTES) },
    (_, i) => zipped.subarray(i * PIECE_BYTES, (i + 1) * PIECE_BYTES).toString("base64"),
  );
  Deno.mkdirSync(source, { recursive: true });
  Deno.copyFileSync(new URL("launchers/native.ts", import.meta.url), join(source, "native.ts"));
  Deno.writeTextFileSync(join(source, "payload.js"), `export default ${JSON.stringify(pieces)};\n`);
  const main = `import { launch } from './native.ts';
await launch(${JSON.stringify(contents)}, () => import('./payload.js'));
`;
  Deno.writeTextFileSync(join(source, "main.js"), main);
  return join(source, "main.js");
}

async function compileNative(main: string, output: string, compiler: string, target?: Target): Promise<void> {
  const options = ["-A", "--no-check", "--no-config", "--no-lock", ...target ? [`--target=${target.triple}`] : []];
  const args = ["compile", ...options, "--output", output, main];
  await runDeno(compiler, join(main, ".."), args, Infinity, { RUST_BACKTRACE: "0" });
}

/** Tries the compiler on an empty program, which is quick. Returns what went wrong, if anything did. */
export async function compilerFault(compiler: string, scratch: string, target?: Target): Promise<string | undefined> {
  const [source, program] = [join(scratch, "empty.js"), join(scratch, "empty.exe")];
  Deno.writeTextFileSync(source, "");
  try {
    await compileNative(source, program, compiler, target);
  } catch (error) {
    return messageOf(error);
  }
  // Deno takes the stub that DENORT_BIN names, whatever the target.
  const made = target && targetOfProgram(Deno.readFileSync(program));
  if (made !== target?.name) return `Its stub is for ${made ?? "an unknown platform"}, not for ${target?.name}.`;
}

/** A launcher's text, with the line ends of Unix whatever git did to them. */
function launcherText(name: string): string {
  return Deno.readTextFileSync(new URL(`launchers/${name}`, import.meta.url)).replaceAll("\r\n", "\n");
}

/** Writes the payload as a folder that runs where it is unpacked. Only `bin` goes on a PATH, so that no other Deno is hidden. */
async function writeZip({ folder, files }: BuiltPayload, output: string): Promise<void> {
  const { strToU8, zipSync } = await import("npm:fflate@0.8.4");
  const entries = {
    "toolcrib/bin/toolcrib.cmd": strToU8(launcherText("toolcrib.cmd").replaceAll("\n", "\r\n")),
    "toolcrib/bin/toolcrib": strToU8(launcherText("git_bash.sh")),
    ...Object.fromEntries(files.map((file) => [`toolcrib/${file}`, Deno.readFileSync(join(folder, file))])),
  };
  Deno.writeFileSync(output, zipSync(entries, { mtime: BUILT_AT }));
}

/** Writes the launcher script, with the payload after it. It needs no stub. */
async function writeShExecutable({ id, folder, files }: BuiltPayload, output: string, target?: Target): Promise<void> {
  const template = launcherText("toolcrib.sh");
  const bytes = files.reduce((sum, file) => sum + Deno.statSync(join(folder, file)).size, 0);
  const values: Record<string, string | number> = {
    ID: id,
    OS: target?.os ?? PLATFORM,
    TARGET: target?.name ?? Deno.build.target,
    MB: Math.ceil(bytes / 2 ** 20),
    FILES: files.map((file) => `'${file.replaceAll("'", "'\\''")}'`).join(" "),
    LINE: template.split("\n").length,
  };
  Deno.writeTextFileSync(output, template.replace(/@([A-Z]+)@/g, (_, name) => String(values[name])));
  Deno.writeFileSync(output, await tarball(folder, ["."]), { append: true });
}

/** Writes an npm tarball. Its payload has no Deno: the package depends on the official `deno` package. */
export async function pack(output: string, baked: BakeOptions, scratch: string): Promise<void> {
  const folder = join(scratch, "package");
  const built = await buildPayload(scratch, baked, { forNpm: true });
  Deno.mkdirSync(folder);
  Deno.renameSync(built.folder, join(folder, "payload"));
  Deno.copyFileSync(new URL("launchers/npm.mjs", import.meta.url), join(folder, "toolcrib.mjs"));
  Deno.copyFileSync(new URL("../../README.md", import.meta.url), join(folder, "README.md"));
  const about = {
    name: "toolcrib",
    version: project.version,
    description: "Runs TypeScript files as tools for AI agents, each in a sandbox and under a policy.",
    type: "module",
    bin: { toolcrib: "toolcrib.mjs" },
    types: "./payload/node/mod.d.ts",
    exports: {
      ".": { types: "./payload/node/mod.d.ts", default: "./payload/node/mod.js" },
      "./package.json": "./package.json",
      "./toolcrib.mjs": "./toolcrib.mjs",
    },
    engines: { node: ">=18" },
    dependencies: { deno: Deno.version.deno },
  };
  Deno.writeTextFileSync(join(folder, "package.json"), `${JSON.stringify(about, null, 2)}\n`);
  Deno.writeFileSync(output, await tarball(scratch, ["package"]));
}

/** A gzipped tar file of some entries of a folder. Every system that toolcrib runs on has a tar. */
async function tarball(folder: string, names: string[]): Promise<Uint8Array> {
  // The variable and the option keep macOS's tar from adding each entry's extended attributes.
  const env = { COPYFILE_DISABLE: "1" };
  const args = [...PLATFORM === "darwin" ? ["--no-xattrs"] : [], "-cf", "-", ...names];
  const tar = new Deno.Command("tar", { args, cwd: folder, env, stdin: "null" });
  const { success, stdout, stderr } = await Promise.try(() => tar.output())
    .catch((error) => Promise.reject(new ConfigError(`tar could not be started: ${messageOf(error)}`)));
  if (!success) throw new Error(`tar failed: ${new TextDecoder().decode(stderr).trim()}`);
  // Deno's own gzip takes a third of the time of the system's.
  return gzipSync(stdout);
}
