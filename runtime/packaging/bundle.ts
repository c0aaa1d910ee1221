import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Installation, TOOL_LIBRARIES } from "../sandbox/installation.ts";
import { runProgram } from "./run_program.ts";

/** Writes `host/` and `guest/` of a payload: the same code as the checkout's, with its packages, as JavaScript. */
export async function bundle(
  { root, deno, guest, landlock, imports, authorImports }: Installation,
  payload: string,
  scratch: string,
): Promise<void> {
  const from = (file: string) => JSON.stringify(pathToFileURL(file).href);
  // The entries share their chunks, so that a tool and the guest see one zod and one ToolError.
  const entries = {
    main: `import ${from(guest)};`,
    toolcrib: `export * from "${imports.toolcrib}";`,
    zod: `export * from "${imports.zod}"; export { default } from "${imports.zod}";`,
    ...Object.fromEntries(
      Object.keys(TOOL_LIBRARIES).map((name) => [name, `export * from "${imports[`toolcrib/${name}`]}";`]),
    ),
  };
  // The testing module lies beside the command line's, and so finds the payload in the same way.
  const hostEntries = {
    cli: `import ${from(join(root, "cli.ts"))};`,
    testing: `export * from "${authorImports["toolcrib/testing"]}";`,
  };
  const written = (sources: Record<string, string>) =>
    Object.entries(sources).map(([name, source]) => {
      Deno.writeTextFileSync(join(scratch, `${name}.ts`), source);
      return join(scratch, `${name}.ts`);
    });
  const split = ["--code-splitting", "--minify", "--keep-names"];
  const run = (...args: string[]) =>
    runProgram(deno, ["bundle", "--quiet", `--config=${join(root, "deno.json")}`, ...args], { cwd: root });
  await run(...split, `--outdir=${join(payload, "host")}`, ...written(hostEntries));
  await run(...split, `--outdir=${join(payload, "guest")}`, ...written(entries));
  await run(`--output=${join(payload, "guest", "landlock.js")}`, landlock);
  for (const folder of ["host", "guest"]) provideRequire(join(payload, folder));
}

/** CommonJS packages `require` Node's own modules, and split bundles are given no such function. */
function provideRequire(folder: string): void {
  for (const { name } of Deno.readDirSync(folder)) {
    const code = Deno.readTextFileSync(join(folder, name));
    if (!code.includes("Dynamic require of")) continue;
    Deno.writeTextFileSync(join(folder, name), `const require = (name) => process.getBuiltinModule(name);\n${code}`);
  }
}
