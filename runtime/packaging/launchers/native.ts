// The program that `deno compile` turns into the executable. It imports nothing, and uses only what Deno 1.41 has too.
// A compiled program takes no permission flags, so this unpacks a real Deno and runs toolcrib with that.

export interface Contents {
  id: string;
  builtAt: number;
  deno: string;
  files: [path: string, size: number][];
}

const SIGNALS: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP"];

/** `load` returns the files, concatenated, gzipped and in base64. It is called only if they have to be unpacked. */
export async function launch(contents: Contents, load: () => Promise<{ default: string[] }>): Promise<never> {
  const cache = cacheFolder() ?? fail("Neither HOME nor TOOLCRIB_HOME is set, so there is no place to unpack to.");
  const folder = `${cache}/versions/${contents.id}`;
  try {
    if (damagedIn(folder, contents).length > 0) await unpack(folder, contents, (await load()).default);
  } catch (error) {
    const megabytes = Math.ceil(contents.files.reduce((sum, [, size]) => sum + size, 0) / 2 ** 20);
    fail(
      `It could not unpack itself into ${cache}. That must be writable and have ${megabytes} MB free; TOOLCRIB_HOME moves it. (${error})`,
    );
  }
  if (Deno.build.os !== "windows" && Deno.statSync(folder).uid !== Deno.uid()) {
    fail(`${folder} belongs to another user, so it is not run. Remove it, or set TOOLCRIB_HOME.`);
  }
  const child = new Deno.Command(`${folder}/${contents.deno}`, {
    args: ["run", "-A", "--no-config", "--no-lock", "--no-npm", `${folder}/host/cli.js`, ...Deno.args],
    env: {
      TOOLCRIB_EXECUTABLE: Deno.execPath(),
      TOOLCRIB_LAUNCHER_PID: String(Deno.pid),
      DENO_NO_PACKAGE_JSON: "1",
      DENO_NO_UPDATE_CHECK: "1",
    },
    stdin: "inherit",
    stdout: "inherit",
    stderr: "inherit",
  }).spawn();
  // Windows sends these to every process of the console itself.
  for (const signal of SIGNALS) {
    Deno.addSignalListener(signal, () => Deno.build.os === "windows" || attempt(() => child.kill(signal)));
  }
  Deno.exit((await child.status).code);
}

function cacheFolder(): string | undefined {
  const variable = (name: string) => Deno.env.get(name) || undefined;
  const home = variable("HOME") ?? variable("USERPROFILE");
  if (variable("TOOLCRIB_HOME")) return `${variable("TOOLCRIB_HOME")}/cache`;
  if (!home) return undefined;
  if (Deno.build.os === "windows") return `${variable("LOCALAPPDATA") ?? `${home}/AppData/Local`}/toolcrib/cache`;
  return Deno.build.os === "darwin"
    ? `${home}/Library/Caches/toolcrib`
    : `${variable("XDG_CACHE_HOME") ?? `${home}/.cache`}/toolcrib`;
}

function damagedIn(folder: string, { files, builtAt }: Contents): string[] {
  return files.filter(([path, size]) => {
    const info = attempt(() => Deno.statSync(`${folder}/${path}`));
    return info?.size !== size || info.mtime?.getTime() !== builtAt;
  }).map(([path]) => path);
}

/** Renames a complete folder into place. If one is already there, replaces only its damaged files. */
async function unpack(folder: string, contents: Contents, pieces: string[]): Promise<void> {
  const parentOf = (path: string) => path.slice(0, path.lastIndexOf("/"));
  const makeParent = (path: string) => Deno.mkdirSync(parentOf(path), { recursive: true, mode: 0o700 });
  makeParent(folder);
  const work = Deno.makeTempDirSync({ dir: parentOf(folder), prefix: ".unpack-" });
  try {
    const zipped = new Blob(pieces.map(fromBase64)).stream();
    const bytes = new Uint8Array(await new Response(zipped.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
    let at = 0;
    for (const [path, size] of contents.files) {
      makeParent(`${work}/${path}`);
      Deno.writeFileSync(`${work}/${path}`, bytes.subarray(at, at += size), {
        mode: path === contents.deno ? 0o700 : 0o600,
      });
      Deno.utimeSync(`${work}/${path}`, new Date(contents.builtAt), new Date(contents.builtAt));
    }
    attempt(() => Deno.renameSync(work, folder));
    for (const path of damagedIn(folder, contents)) {
      makeParent(`${folder}/${path}`);
      Deno.renameSync(`${work}/${path}`, `${folder}/${path}`);
    }
  } finally {
    attempt(() => Deno.removeSync(work, { recursive: true }));
  }
}

function fromBase64(text: string): ArrayBuffer {
  const { fromBase64: builtIn } = Uint8Array as { fromBase64?: (text: string) => { buffer: ArrayBuffer } };
  if (builtIn) return builtIn(text).buffer;
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes.buffer;
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function fail(message: string): never {
  console.error(`toolcrib: ${message}`);
  Deno.exit(2);
}
