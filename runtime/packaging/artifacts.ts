import { Buffer } from "node:buffer";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import project from "../../deno.json" with { type: "json" };
import { ConfigError, messageOf } from "../core/result.ts";
import { runDeno } from "../sandbox/run_deno.ts";
import { removeIfThere } from "../state/private_file.ts";
import { type BakeOptions, buildPayload, BUILT_AT, type BuiltPayload, DENO_FILE } from "./build_payload.ts";
import type { Contents } from "./launchers/native.ts";

export interface CompileOptions extends BakeOptions {
  output: string;
  /** The default is native, or sh if `deno compile` does not work. */
  launcher?: "native" | "sh";
  /** The Deno whose `compile` makes the native launcher. */
  compiler: string;
}

/** Writes the single executable, replacing `output` atomically. Returns the launcher that it used. */
export async function compile(
  options: CompileOptions,
  scratch: string,
  notify: (line: string) => void,
): Promise<string> {
  const { output, compiler } = options;
  const fault = options.launcher === "sh" ? undefined : await compilerFault(compiler, scratch);
  if (fault !== undefined && (options.launcher === "native" || Deno.build.os === "windows")) {
    throw new ConfigError(
      `deno compile failed: ${fault}\nThe native launcher needs Deno's stub. "--launcher sh" needs no download.`,
    );
  }
  if (fault !== undefined) {
    const why = /error: (.*)/.exec(fault)?.[1] ?? fault.split("\n")[0];
    notify(`deno compile does not work here, so this is the sh launcher. (${why})`);
  }
  const launcher = fault === undefined ? options.launcher ?? "native" : "sh";
  const built = await buildPayload(scratch, options);
  const fresh = join(dirname(output), `.toolcrib-${crypto.randomUUID()}.exe`);
  try {
    if (launcher === "sh") await writeShExecutable(built, fresh);
    else await compileNative(writeNativeSource(built, scratch), fresh, compiler);
    if (Deno.build.os !== "windows") Deno.chmodSync(fresh, 0o755);
    Deno.renameSync(fresh, output);
  } finally {
    removeIfThere(fresh);
  }
  return launcher;
}

const PIECE_BYTES = 3 * 2 ** 20;

/** Writes the native launcher and the payload as modules, and returns the main one. */
export function writeNativeSource({ id, folder, files }: BuiltPayload, scratch: string): string {
  const source = join(scratch, "native");
  const parts = files.map((file) => Deno.readFileSync(join(folder, file)));
  const contents: Contents = {
    id,
    builtAt: BUILT_AT.getTime(),
    deno: DENO_FILE,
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

async function compileNative(main: string, output: string, compiler: string): Promise<void> {
  const args = ["compile", "-A", "--no-check", "--no-config", "--no-lock", "--output", output, main];
  await runDeno(compiler, join(main, ".."), args, Infinity, { RUST_BACKTRACE: "0" });
}

/** Tries the compiler on an empty program, which is quick. Returns the error message if that fails. */
function compilerFault(compiler: string, scratch: string): Promise<string | undefined> {
  Deno.writeTextFileSync(join(scratch, "empty.js"), "");
  return compileNative(join(scratch, "empty.js"), join(scratch, "empty"), compiler).then(
    () => undefined,
    (error) => error.message,
  );
}

/** Writes the launcher script, with the payload after it. It needs no download. */
async function writeShExecutable({ id, folder, files }: BuiltPayload, output: string): Promise<void> {
  const template = Deno.readTextFileSync(new URL("launchers/toolcrib.sh", import.meta.url)).replaceAll("\r\n", "\n");
  const bytes = files.reduce((sum, file) => sum + Deno.statSync(join(folder, file)).size, 0);
  const values: Record<string, string | number> = {
    ID: id,
    OS: Deno.build.os,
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
  // The variable keeps macOS's tar from adding a `._` file for each entry.
  const env = { COPYFILE_DISABLE: "1" };
  const tar = new Deno.Command("tar", { args: ["-cf", "-", ...names], cwd: folder, env, stdin: "null" });
  const { success, stdout, stderr } = await Promise.try(() => tar.output())
    .catch((error) => Promise.reject(new ConfigError(`tar could not be started: ${messageOf(error)}`)));
  if (!success) throw new Error(`tar failed: ${new TextDecoder().decode(stderr).trim()}`);
  // Deno's own gzip takes a third of the time of the system's.
  return gzipSync(stdout);
}
