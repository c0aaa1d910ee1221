import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { BUNDLED_LIBRARIES, type Installation, TOOL_LIBRARIES, UNBUNDLED_LIBRARIES } from "./installation.ts";
import { runDeno } from "./run_deno.ts";

/** A package's build for Node would load Node's modules, which adds 40 ms and 10 MB to a process. */
const GUEST_OPTIONS = ["--platform=browser", "--external=node:*"];

/** Writes what a tool's process loads, with its packages, into `folder` as a few JavaScript files. */
export async function bundleGuest(source: Installation, folder: string, timeoutMs?: number): Promise<void> {
  const { guest, imports } = source;
  // The entries share their chunks, so that a tool and the guest see one zod and one ToolError.
  await bundleEntries(
    source,
    folder,
    {
      main: `import ${JSON.stringify(pathToFileURL(guest).href)};`,
      toolcrib: `export * from "${imports.toolcrib}";`,
      zod: `export * from "${imports.zod}"; export { default } from "${imports.zod}";`,
      ...Object.fromEntries(
        BUNDLED_LIBRARIES.map((name) => [name, `export * from "${imports[`toolcrib/${name}`]}";`]),
      ),
    },
    GUEST_OPTIONS,
    timeoutMs,
  );
  for (const name of UNBUNDLED_LIBRARIES) {
    cpSync(join(source.root, dirname(TOOL_LIBRARIES[name])), join(folder, name), { recursive: true });
  }
}

/** Bundles each entry's source text into `NAME.js` in `folder`. */
export async function bundleEntries(
  { root, deno }: Installation,
  folder: string,
  entries: Record<string, string>,
  more: string[] = [],
  timeoutMs?: number,
): Promise<void> {
  const scratch = join(folder, "entries");
  Deno.mkdirSync(scratch, { recursive: true });
  const files = Object.entries(entries).map(([name, source]) => {
    Deno.writeTextFileSync(join(scratch, `${name}.ts`), source);
    return join(scratch, `${name}.ts`);
  });
  // A bundle must behave as its sources do. So it is not minified: the minifier drops a `using` whose variable is used
  // once, and with it the release of a lock or a file.
  const options = ["--quiet", `--config=${join(root, "deno.json")}`, "--code-splitting", "--keep-names"];
  await runDeno(deno, root, ["bundle", ...options, ...more, `--outdir=${folder}`, ...files], timeoutMs);
  Deno.removeSync(scratch, { recursive: true });
  for (const { name } of Deno.readDirSync(folder)) {
    const code = Deno.readTextFileSync(join(folder, name));
    const mended = withLateImports(withCheapNames(withRequire(code)));
    if (mended !== code) Deno.writeTextFileSync(join(folder, name), mended);
  }
}

/**
 * CommonJS packages `require` Node's own modules. A bundle for the browser is given no such function, and one for Deno
 * loads node:module for it at every start.
 */
function withRequire(code: string): string {
  const getter = "(name) => process.getBuiltinModule(name)";
  if (code.includes("Dynamic require of")) return `const require = ${getter};\n${code}`;
  return code.replace(
    /^import \{ createRequire as (\w+) \} from "node:module";\nvar __require = \1\(import\.meta\.url\);$/m,
    'var __require = (name) => process.getBuiltinModule("node:module").createRequire(import.meta.url)(name);',
  );
}

/**
 * The bundler sets a function's `name` each time the function is created, which is slow. This limits that to the
 * functions that it has renamed. An anonymous closure then has no name in a stack trace.
 */
function withCheapNames(code: string): string {
  return code.replace("var __name = (target, value) =>", '$& target.name === value || target.name === "" ? target :');
}

/** Before it runs anything, Deno reads and keeps every module that an `import()` names outright, needed or not. */
function withLateImports(code: string): string {
  return code.replace(/\bimport\(("\.\/[\w.-]+-[A-Z\d]{8}\.js")\)/g, "import(String($1))");
}
