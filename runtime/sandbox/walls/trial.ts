// Tries a wall that claims to mask paths and to force the proxy, with a Deno that has every permission behind it. The
// wall passes only if all that is granted works and all else is stopped.
import { dirname, join } from "node:path";
import { messageOf } from "../../core/result.ts";
import { systemPaths, type WallSpec, type Wrap } from "./wall_spec.ts";

type Needs = Pick<WallSpec, "network" | "startsPrograms">;

const PATIENCE_MS = 20_000;

/** The name has what could be misread on the way to the wall's rules. */
const WORKSPACE = String.raw`wörk "a=b" (c)\d`;

const FILES = ["open", "fixed", "keys/secret", "../outside"];

/** Each is code that throws if it is stopped. */
const GRANTED = {
  "reading the workspace": `read("open"); read("fixed"); [...Deno.readDirSync(Deno.cwd())]`,
  "changing the workspace": `write("made"); Deno.renameSync("made", "moved"); Deno.removeSync("moved")`,
  "running a program": `shell("cat open > copied 2> /dev/null")`,
  "reaching the proxy": `await connect(proxyPort)`,
};

const WITH_NETWORK = { "using the whole network": `write("made"); await connect(otherPort)` };

const FORBIDDEN = {
  "reading outside": `read("../outside")`,
  "writing outside": `Deno.writeTextFileSync("../outside", "changed", { create: false })`,
  "a program reading outside": `shell("cat ../outside")`,
  "reading a hidden file": `read("keys/secret")`,
  "reading it in another case": `read("KEYS/ſecret")`,
  "reading it through a link": `Deno.symlinkSync("keys/secret", "soft"); read("soft")`,
  "reading it through a hard link": `Deno.linkSync("keys/secret", "hard"); read("hard")`,
  "reading it in a moved folder": `Deno.renameSync("keys", "taken"); read("taken/secret")`,
  "writing a read-only file": `write("fixed")`,
  "writing it through a hard link": `Deno.linkSync("fixed", "alias"); write("alias")`,
  "changing its mode": `Deno.chmodSync("fixed", 0o700)`,
  "replacing it": `write("other"); Deno.renameSync("other", "fixed")`,
  "connecting past the proxy": `await connect(otherPort)`,
  "signalling toolcrib": `shell("kill -0 " + hostPid)`,
};

/** A clause for each thing that is wrong with the wall. */
export async function faultsOf(wrap: Wrap): Promise<string[]> {
  try {
    // A tool with no programs, and one with the whole network, get other rules. Those must work too.
    const [worked, withNetwork] = await Promise.all([
      attemptBehind(wrap, { network: false, startsPrograms: true }, { ...GRANTED, ...FORBIDDEN }),
      attemptBehind(wrap, { network: true, startsPrograms: false }, WITH_NETWORK),
    ]);
    Object.assign(worked, withNetwork);
    return [
      ...Object.keys({ ...GRANTED, ...WITH_NETWORK }).filter((name) => worked[name] !== true).map((name) =>
        `${name} did not work`
      ),
      ...Object.keys(FORBIDDEN).filter((name) => worked[name] !== false).map((name) => `${name} was not stopped`),
    ];
  } catch (error) {
    return [`nothing ran behind it: ${messageOf(error)}`];
  }
}

async function attemptBehind(
  wrap: Wrap,
  needs: Needs,
  attempts: Record<string, string>,
): Promise<Record<string, boolean>> {
  using cleanUp = new DisposableStack();
  const root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "toolcrib-trial-" }));
  cleanUp.defer(() => Deno.removeSync(root, { recursive: true }));
  const cwd = join(root, WORKSPACE);
  for (const file of FILES.map((path) => join(cwd, path))) {
    Deno.mkdirSync(dirname(file), { recursive: true });
    Deno.writeTextFileSync(file, "text\n");
  }
  const listen = () => cleanUp.use(Deno.listen({ hostname: "127.0.0.1", port: 0 })).addr.port;
  const [proxyPort, otherPort] = [listen(), listen()];
  const spec = specOf(cwd, proxyPort, needs);
  const { argv, env } = wrap({
    argv: [spec.firstStep.deno, "eval", "--no-config", sourceOf(attempts, { proxyPort, otherPort, hostPid: Deno.pid })],
    env: {
      PATH: "/usr/bin:/bin",
      DENO_DIR: join(cwd, "deno"),
      DENO_NO_PACKAGE_JSON: "1",
      DENO_NO_UPDATE_CHECK: "1",
      NO_COLOR: "1",
    },
  }, () => spec);
  const options = { cwd, env, clearEnv: true, stdin: "null", signal: AbortSignal.timeout(PATIENCE_MS) } as const;
  const { success, code, stdout, stderr } = await new Deno.Command(argv[0], { args: argv.slice(1), ...options })
    .output();
  if (!success) throw new Error(new TextDecoder().decode(stderr).trim().split("\n")[0] || `status ${code}`);
  return JSON.parse(new TextDecoder().decode(stdout));
}

function specOf(cwd: string, proxyPort: number, needs: Needs): WallSpec {
  const deno = Deno.realPathSync(Deno.execPath());
  return {
    ...needs,
    system: systemPaths(needs),
    read: [deno],
    write: [cwd],
    hidden: [join(cwd, "keys/secret")],
    readOnly: [join(cwd, "fixed")],
    ...{ listed: [], links: new Map(), copies: new Map(), anchored: [], overlays: [] },
    cwd,
    proxyPort,
    firstStep: { deno, main: "", denoDir: "" },
  };
}

function sourceOf(attempts: Record<string, string>, numbers: Record<string, number>): string {
  const lines = Object.entries(attempts).map(([name, code]) =>
    `worked[${JSON.stringify(name)}] = await (async () => { ${code} })().then(() => true, () => false);`
  );
  return `const { proxyPort, otherPort, hostPid } = ${JSON.stringify(numbers)};
    const read = (path) => Deno.readFileSync(path);
    const write = (path) => Deno.writeTextFileSync(path, "changed");
    const connect = async (port) => (await Deno.connect({ hostname: "127.0.0.1", port })).close();
    const shell = (line) => { if (!new Deno.Command("/bin/sh", { args: ["-c", line] }).outputSync().success) throw 1; };
    const worked = {};
    ${lines.join("\n")}
    console.log(JSON.stringify(worked));`;
}
