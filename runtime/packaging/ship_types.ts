import { dirname, join, relative } from "node:path";
import { type Installation, libraryEntry, TOOL_LIBRARIES } from "../sandbox/installation.ts";
import { type Declarations, declarationsFor } from "./declarations.ts";

const TESTING = "runtime/frontends/testing/tool_under_test.ts";
const LIBRARY = "runtime/frontends/library/types.ts";
const SPECIFIER = /(\bfrom |\bimport\(|^import )"((?:\.|npm:)[^"]*)"/gm;
const OTHER_PACKAGE = /^import (?:type )?\{([^}]*)\} from "npm:(?!zod@)[^"]*";/gm;

/** Writes `types/` of a payload: for each name that authors import, a module with declarations that need no network. */
export async function shipTypes(install: Installation, payload: string, scratch: string): Promise<Declarations> {
  const { root } = install;
  const folder = join(payload, "types");
  const sources = { toolcrib: "runtime/sdk/mod.ts", ...TOOL_LIBRARIES };
  const declarations = await declarationsFor(install, [...Object.values(sources), TESTING, LIBRARY], scratch);
  const { zod } = declarations;

  const copy = declarationCopier(install, declarations, folder, ".d.ts");
  const own = (source: string) => copy(declarationsOf(join(root, source)));
  const writeEntry = (name: string, types: string, code: string) => {
    const file = join(folder, `${name}.js`);
    Deno.writeTextFileSync(file, `// @ts-self-types="${link(file, types)}"\n${code}\n`);
  };

  for (const [name, source] of Object.entries(sources)) {
    const code = link(join(folder, `${name}.js`), join(payload, "guest", libraryEntry(name)));
    writeEntry(name, own(source), `export * from "${code}";`);
  }
  const zodCode = 'export * from "../guest/zod.js"; export { default } from "../guest/zod.js";';
  writeEntry("zod", copy(join(zod, "index.d.ts")), zodCode);
  Deno.copyFileSync(join(zod, "LICENSE"), join(folder, "zod", "LICENSE"));
  // These are written here, because emitting them from the testing module would compile the whole host.
  const testing = join(folder, "testing.d.ts");
  const from = JSON.stringify(link(testing, own(TESTING)));
  Deno.writeTextFileSync(
    testing,
    `export type { TestOptions, ToolUnderTest } from ${from};\nexport declare const testTool: import(${from}).TestTool;\n`,
  );
  writeEntry("testing", testing, 'export * from "../host/testing.js";');
  return declarations;
}

/**
 * Gives a function that copies a declaration file and all that it imports into `folder`, and returns the path of the
 * copy. The copies import each other by `extension`: Deno wants the real one, and `tsc` wants ".js".
 */
export function declarationCopier(
  { root, imports }: Installation,
  { texts, zod }: Declarations,
  folder: string,
  extension: ".d.ts" | ".js",
): (file: string) => string {
  const copied = new Set<string>();
  const imported = (from: string, file: string) => link(from, copy(file)).replace(/\.d\.ts$/, extension);
  function copy(file: string): string {
    const place = join(folder, file.startsWith(zod) ? join("zod", relative(zod, file)) : relative(root, file));
    if (copied.has(file)) return place;
    copied.add(file);
    const text = (texts[relative(root, file)] ?? Deno.readTextFileSync(file)).replace(/^\/\/\/ <amd-module .*\n/, "");
    const linked = withoutOtherPackages(text).replace(
      SPECIFIER,
      (_, lead: string, specifier: string) => {
        if (specifier === imports.zod) return `${lead}"${imported(place, join(zod, "index.d.ts"))}"`;
        if (specifier.startsWith("npm:")) throw new Error(`${file} shows ${specifier} in a public type.`);
        return `${lead}"${imported(place, declarationsOf(join(dirname(file), specifier)))}"`;
      },
    );
    Deno.mkdirSync(dirname(place), { recursive: true });
    Deno.writeTextFileSync(place, linked);
    return place;
  }
  return copy;
}

/** Replaces the types of packages other than zod with `unknown`. Only a library's internal functions use them. */
function withoutOtherPackages(text: string): string {
  const names = Array.from(text.matchAll(OTHER_PACKAGE), ([, list]) => list.match(/\w+(?=\s*(,|$))/g) ?? []).flat();
  return names.reduce(
    (rest, name) =>
      `${rest.replace(new RegExp(`\\b${name}(\\.\\w+)+`, "g"), name)}` +
      `type ${name}<A = unknown, B = unknown> = unknown;\ndeclare const ${name}: never;\n`,
    text.replace(OTHER_PACKAGE, ""),
  );
}

function declarationsOf(module: string): string {
  return module.replace(/\.[tj]s$/, ".d.ts");
}

function link(from: string, to: string): string {
  return `./${relative(dirname(from), to).replaceAll("\\", "/")}`;
}
