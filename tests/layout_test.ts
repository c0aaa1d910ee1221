import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { TOOL_LIBRARIES, UNBUNDLED_LIBRARIES } from "../runtime/sandbox/installation.ts";
import { CHECKOUT } from "./support/scratch.ts";

/** The folders of `runtime/`. Each may import only from those before it, types included. */
const LAYERS = [
  "core",
  "state",
  "sdk",
  "guest",
  "policy",
  "audit",
  "changes",
  "sandbox",
  "catalog",
  "workspace",
  "calls",
  "approvals",
  "gate",
  "host",
  "frontends",
  "packaging",
];

/** What runs in a tool's process may import only these. The host imports neither `sdk` nor `guest`. */
const GUEST_LAYERS = ["core", "sdk", "guest"];

const RUNTIME_FILES = globSync("runtime/**/*.{ts,tsx}", { cwd: CHECKOUT });

/** Static, lazy and type-only imports alike. */
function importsOf(file) {
  const source = Deno.readTextFileSync(join(CHECKOUT, file));
  const statements = source.matchAll(/(?:^(?:import|export|\}).* from |^import |\bimport\()"([^"]+)"/gm);
  return Array.from(statements, ([, specifier]) => specifier);
}

function filesImportedBy(file) {
  const relative = importsOf(file).filter((specifier) => specifier.startsWith(".") && !specifier.endsWith(".json"));
  return relative.map((specifier) => join(dirname(file), specifier));
}

/** Each cycle that a depth-first search meets, as `a > b > a`. */
function cyclesIn(files, next) {
  const cycles = [];
  const finished = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return cycles.push([...path.slice(path.indexOf(file)), file].join(" > "));
    if (finished.has(file)) return;
    for (const imported of next(file)) visit(imported, [...path, file]);
    finished.add(file);
  };
  for (const file of files) visit(file, []);
  return cycles;
}

function mayImport(layer, other) {
  if (GUEST_LAYERS.includes(layer) && !GUEST_LAYERS.includes(other)) return false;
  if (!GUEST_LAYERS.includes(layer) && (other === "sdk" || other === "guest")) return false;
  return LAYERS.includes(other) && LAYERS.indexOf(other) <= LAYERS.indexOf(layer);
}

Deno.test("each folder imports only from those before it, and the host imports no tool", () => {
  assert.deepEqual([...new Set(RUNTIME_FILES.map((file) => file.split("/")[1]))].sort(), LAYERS.toSorted());
  const upward = RUNTIME_FILES.flatMap((file) =>
    filesImportedBy(file)
      .filter((imported) => !imported.startsWith("runtime/") || !mayImport(file.split("/")[1], imported.split("/")[1]))
      .map((imported) => `${file} imports ${imported}`)
  );
  assert.deepEqual(upward, []);
});

Deno.test("no file imports itself, directly or through others", () => {
  assert.deepEqual(cyclesIn(["a"], (file) => ({ a: ["b"], b: ["c"], c: ["b"] })[file]), ["b > c > b"]);
  assert.deepEqual(cyclesIn(RUNTIME_FILES, filesImportedBy), []);
});

Deno.test("only core/platform.ts asks Deno which system this is, and only the listed modules test for Windows", () => {
  const holding = (pattern) =>
    RUNTIME_FILES.filter((file) => pattern.test(Deno.readTextFileSync(join(CHECKOUT, file))));
  // The native launcher is compiled by itself.
  assert.deepEqual(holding(/Deno\.build\b(?!\.(arch|target))/).sort(), [
    "runtime/core/platform.ts",
    "runtime/packaging/launchers/native.ts",
  ]);
  const [, section] = Deno.readTextFileSync(join(CHECKOUT, "docs/architecture.md")).split(/^## (?=Platforms|Staying)/m);
  const isListed = (file) => section.includes(`${basename(file)}\``);
  assert.deepEqual(holding(/\bIS_WINDOWS\b|PLATFORM [!=]== "(windows|darwin)"/).filter((file) => !isListed(file)), []);
});

Deno.test("a built-in tool is one file, which imports nothing that a user's tool cannot", () => {
  assert.deepEqual(globSync(["tools/_*", "tools/*/*"], { cwd: CHECKOUT }), ["tools/_manifests.json"]);
  const libraries = ["toolcrib", ...Object.keys(TOOL_LIBRARIES).map((name) => `toolcrib/${name}`)];
  for (const file of globSync("tools/*.ts", { cwd: CHECKOUT })) {
    const others = importsOf(file).filter((one) => !libraries.includes(one) && !/^(node|npm):/.test(one));
    assert.deepEqual(others, [], file);
  }
  // These libraries are copied into a build as they are, without the rest of the sources.
  for (const file of globSync(UNBUNDLED_LIBRARIES.map((name) => `runtime/sdk/${name}/*`), { cwd: CHECKOUT })) {
    for (const specifier of importsOf(file)) assert.match(specifier, /^(toolcrib$|\.\/|node:|npm:)/, file);
  }
});

Deno.test("each package is imported at the one version that deno.json pins", () => {
  const pinned = Object.values(JSON.parse(Deno.readTextFileSync(join(CHECKOUT, "deno.json"))).imports);
  for (const file of globSync("{runtime,tools}/**/*.ts", { cwd: CHECKOUT })) {
    for (const specifier of importsOf(file).filter((one) => one.startsWith("npm:"))) {
      assert.ok(pinned.some((pin) => `${specifier}/`.startsWith(`${pin}/`)), `${file} imports ${specifier}`);
    }
  }
});
