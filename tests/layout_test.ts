import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { CHECKOUT } from "./support/scratch.ts";

/** The parts whose code each part may load, beside its own and `shared`. Types may go anywhere. */
const MAY_IMPORT = {
  shared: [],
  authoring: [],
  notes: [],
  policy: [],
  changes: [],
  audit: [],
  sandbox: ["policy", "authoring"],
  catalog: ["sandbox", "policy"],
  gate: ["catalog", "policy", "sandbox", "changes", "audit"],
  packaging: ["catalog", "policy", "sandbox"],
  frontends: ["gate"],
};

function importsOf(file) {
  const source = Deno.readTextFileSync(join(CHECKOUT, file)).replace(/^(import|export) type [^;]+;/gm, "");
  return Array.from(
    source.matchAll(/(?:^(?:import|export|\}).* from |\bimport\()"([^"]+)"/gm),
    ([, specifier]) => specifier,
  );
}

Deno.test("imports point one way, and the host imports no tool", () => {
  const files = globSync("runtime/**/*.ts", { cwd: CHECKOUT });
  assert.ok(files.length > 50);
  for (const file of files) {
    const part = file.split("/")[1];
    for (const specifier of importsOf(file).filter((one) => one.startsWith(".") && !one.endsWith(".json"))) {
      const [top, other] = join(dirname(file), specifier).split("/");
      assert.ok(
        top === "runtime" && [part, "shared", ...MAY_IMPORT[part]].includes(other),
        `${file} imports ${specifier}`,
      );
    }
  }
});

Deno.test("a built-in tool imports nothing that a user's tool cannot", () => {
  for (const file of globSync("tools/*.ts", { cwd: CHECKOUT })) {
    for (const specifier of importsOf(file)) assert.match(specifier, /^(toolcrib(\/\w+)?$|\.\/_|node:|npm:)/, file);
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
