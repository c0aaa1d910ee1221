import assert from "node:assert/strict";
import { dirname } from "node:path";
import { homeFolders } from "../../../runtime/state/home.ts";
import { Trust } from "../../../runtime/workspace/trust.ts";
import { rawMcp } from "../../support/mcp_client.ts";
import { MOCK_IMPORTS, registry } from "../../support/registry.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const SECRET = '{ "password": swordfish }\n';

function trustedProject(files, options = undefined) {
  const s = scratch(files, options);
  new Trust(homeFolders(s.home)).add(s.workspace);
  return s;
}

function link(s, path, target) {
  Deno.mkdirSync(dirname(s.at(path)), { recursive: true });
  Deno.symlinkSync(target, s.at(path));
}

const tool = (imports, result, fields = {}) => toolSource(fields, `async () => (${result})`, imports);
const NO_WORKSPACE = { classification: "EXTERNAL", permissions: { net: ["example.invalid"] } };

Deno.test("a tool imports modules as TypeScript, Node and deno.json name them, with no access to the workspace", async () => {
  await using s = trustedProject({
    "package.json": '\ufeff{ "type": "module", "version": "1.2.3", "imports": { "#units": "./src/units.js" } }',
    "tsconfig.json": '\ufeff{ // A comment.\r\n "extends": "./config/base", }\r\n',
    "config/base.json": `{ "compilerOptions": { "experimentalDecorators": true,
      "paths": { "@/*": ["../missing/*", "../src/*"], "@/deep/*": ["../src/shapes/*"] } } }`,
    "deno.jsonc": '{ "imports": { "mapped/": "./src/" }, "workspace": ["members/*"] }',
    "members/one/deno.json": '{ "name": "@me/one", "exports": "./mod.ts" }',
    "members/one/mod.ts": 'export default "member";',
    "src/prix é #1.ts": '\ufeffimport { Shape } from "types-only";\r\nexport enum Price { Low = 3 }\r\nlet _: Shape;',
    "src/compiled.ts": 'export default "source";',
    "src/compiled.js": 'export default "stale";',
    "src/shapes/index.ts": 'export * from "./square";',
    "src/shapes/square.ts": `const named = (_: object, key: string) => void (globalThis.decorated = key);
      export class Square { @named area(n: number) { return n * n; } }`,
    "src/units.ts": 'export const unit = await Promise.resolve("cm");',
    "src/old.cjs": 'exports.joined = require("path").join("a", require("./data").name);',
    "src/data.json": '\ufeff{ "name": "data" }',
    "src/version.js": `import { createRequire } from "node:module";\nconst require = createRequire(import.meta.url);
      export const { version } = require("../package.json"); export const here = import.meta.dirname;`,
    "src/prompt.md": "text",
    "tools/all.ts": tool(
      `import { Price } from "../src/prix é #1"; import compiled from "../src/compiled.js";
      import { Square } from "@/shapes"; import * as deep from "@/deep/square"; import { unit } from "#units";
      import { joined } from "mapped/old.cjs"; import data from "../src/data.json"; import member from "@me/one";
      import prompt from "../src/prompt.md" with { type: "text" };`,
      `[Price.Low, compiled, new Square().area(2), decorated, deep.Square === Square, unit, joined, data.name, member,
        prompt, { ...await import("../src/version.js") }]`,
      NO_WORKSPACE,
    ),
  });
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const located = { version: "1.2.3", here: s.at("src") };
  assert.deepEqual(await crib.ok("all"), [
    3,
    "source",
    4,
    "area",
    true,
    "cm",
    "a/data",
    "data",
    "member",
    "text",
    located,
  ]);
});

Deno.test("a tool imports packages as npm and pnpm install them, with the files that those read", async () => {
  const store = "node_modules/.pnpm";
  await using s = trustedProject({
    "node_modules/dual/package.json": '{ "exports": { ".": { "import": "./a.mjs", "require": "./a.cjs" } } }',
    "node_modules/dual/a.mjs": 'export default "imported";',
    "node_modules/dual/a.cjs": `const { throws } = require("assert");
      ((load) => throws(() => load("not-installed"), { code: "MODULE_NOT_FOUND" }))(require);
      module.exports = "required";`,
    [`${store}/outer@1/node_modules/outer/package.json`]: '{ "optionalDependencies": { "inner": "2" } }',
    [`${store}/outer@1/node_modules/outer/index.js`]: `let optional = "absent";
      try { optional = require("not-installed"); } catch (error) { optional = error.code; }
      const font = require("fs").readFileSync(__dirname + "/font.txt", "utf8");
      require("assert")(require("fs").statSync(process.cwd()).isDirectory());
      const load = (name) => require("./locale/" + name);
      const binary = (name) => require(name);
      require("assert").throws(() => binary("not-installed"), { code: "MODULE_NOT_FOUND" });
      module.exports = () => [require("inner"), require("dual"), optional, font, load("fr"), binary("inner"), "import(x)"];`,
    [`${store}/outer@1/node_modules/outer/font.txt`]: "serif",
    [`${store}/outer@1/node_modules/outer/locale/fr.js`]: 'module.exports = "bonjour";',
    [`${store}/inner@2/node_modules/inner/index.js`]: "module.exports = 2;",
    "node_modules/inner/index.js": "module.exports = 1;",
    "packages/shared/package.json": '{ "name": "@me/shared", "exports": { "./sum": "./src/sum.ts" } }',
    "packages/shared/src/sum.ts": "export const sum = (a: number, b: number) => a + b;",
    "tools/all.ts": tool(
      'import dual from "dual"; import outer from "outer"; import inner from "inner"; import { sum } from "@me/shared/sum";',
      "[dual, inner, sum(1, 2), ...outer()]",
      NO_WORKSPACE,
    ),
  });
  link(s, "node_modules/outer", ".pnpm/outer@1/node_modules/outer");
  link(s, `${store}/outer@1/node_modules/inner`, "../../inner@2/node_modules/inner");
  link(s, "node_modules/@me/shared", "../../packages/shared");
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const expected = ["imported", 1, 3, 2, "required", "MODULE_NOT_FOUND", "serif", "bonjour", 2, "import(x)"];
  assert.deepEqual(await crib.ok("all"), expected);
  s.write(`${store}/outer@1/node_modules/outer/font.txt`, "sans");
  assert.equal((await crib.ok("all"))[6], "sans");
});

Deno.test("a project's module can import npm: and jsr: packages, which are fetched", async () => {
  await using s = trustedProject({
    "src/remote.ts": `${MOCK_IMPORTS}\nexport const ran = [typeof pad, typeof shout];`,
    "tools/remote.ts": tool('import { ran } from "../src/remote.ts";', "ran"),
  });
  await using mock = await registry(s);
  assert.deepEqual((await s.call("remote", {}, [], { env: mock.env })).data, ["function", "function"]);
  assert.notEqual(mock.requests.length, 0);
});

Deno.test("what a tool imports gives it no other reach, even with no kernel wall", async () => {
  await using s = trustedProject({
    "src/a.ts": "export const load = (name) => import(name); export const here = import.meta.dirname;",
    "src/b.ts": 'export default "b";',
    "node_modules/used/index.js": "module.exports = (name) => require(name);",
    "node_modules/unused/index.js": 'module.exports = "unused";',
  });
  const attempts = `await Promise.all([
      () => load("node:path"), () => load("./b.ts"), () => import(here + "/b.ts"), () => import("../src/" + "b".at(0) + ".ts"),
      () => Deno.readTextFile(here + "/a.ts"), () => used(here + "/../node_modules/unused/index.js"), () => used("unused"),
    ].map((attempt) => Promise.try(attempt).then(() => true, () => false)))`;
  const imports = 'import { here, load } from "../src/a.ts"; import used from "used";';
  s.write("tools/outside.ts", tool(imports, attempts, NO_WORKSPACE));
  s.write("tools/reader.ts", tool(imports, attempts));
  const call = async (name) => (await s.call(name, {}, ["--policy", "yolo"], { env: { TOOLCRIB_WALL: "flags" } })).data;
  assert.deepEqual(await call("outside"), [true, false, false, false, false, false, false]);
  assert.deepEqual(await call("reader"), [true, false, true, true, true, true, false]);
});

Deno.test("a protected file, or one outside the project, cannot be imported and is not quoted", async () => {
  await using s = trustedProject({
    "toolcrib.yaml": 'protect: ["private/**"]',
    "private/keys.json": SECRET,
    "client_secret.json": SECRET,
    "../outside/notes.json": SECRET,
    "src/through.ts": 'export { default } from "../private/keys.json";',
    "src/open.json": '"open"',
  });
  link(s, "src/linked.json", "../client_secret.json");
  link(s, "node_modules/escape", "../../outside");
  const refusals = {
    "../private/keys.json": /is protected\. \(tools\/t0\.ts:1\)/,
    "../client_secret.json": /is protected/,
    "../src/linked.json": /is protected/,
    "../src/through.ts": /is protected\. \(src\/through\.ts:1\)/,
    "escape/notes.json": /outside the trusted folder/,
    "../../outside/notes.json": /outside the trusted folder/,
    "left-pad": /"left-pad": it is not installed/,
  };
  const importing = (specifier) => tool(`import value from "${specifier}";`, "value");
  Object.keys(refusals).forEach((specifier, n) => s.write(`tools/t${n}.ts`, importing(specifier)));
  s.write("tools/open.ts", importing("../src/open.json"));
  await using crib = await runtimeIn(s);
  for (const [n, why] of Object.values(refusals).entries()) {
    assert.match(await crib.fails("UNKNOWN_TOOL", `t${n}`), why);
  }
  assert.doesNotMatch(crib.notices.join("\n"), /swordfish/);
  assert.equal(await crib.ok("open"), "open");
  s.write("toolcrib.yaml", 'protect: ["src/open.json"]');
  assert.match(await crib.fails("UNKNOWN_TOOL", "open"), /is protected/);
});

Deno.test("a project's code is loaded only while the project is trusted", async () => {
  await using s = scratch({ "src/a.ts": "export default 1;", "mine/a.ts": tool('import a from "../src/a";', "a") });
  await using crib = await runtimeIn(s, { tools: s.at("mine") });
  assert.match(await crib.fails("UNKNOWN_TOOL", "a"), /Only a tool in a trusted folder/);
  const trust = new Trust(homeFolders(s.home));
  trust.add(s.workspace);
  assert.equal(await crib.ok("a"), 1);
  trust.remove(s.workspace);
  await crib.fails("UNKNOWN_TOOL", "a");
});

Deno.test("an MCP server runs an edited, a mended and a newly preferred module at the next call", async () => {
  await using s = trustedProject({
    "src/a.js": "export default 1;",
    "tools/a.ts": tool('import a from "../src/a";', "{ a }"),
  });
  await using mcp = rawMcp(s);
  await mcp.initialize();
  const call = async (name, args = {}) => JSON.stringify(await mcp.request("tools/call", { name, arguments: args }));
  assert.match(await call("a"), /"a":1/);
  s.write("src/a.js", "export default 2;");
  assert.match(await call("a"), /"a":2/);
  s.write("src/a.js", "\nexport default = ;");
  assert.match(await call("a"), /Unexpected .*\(src\/a\.js:2\)/);
  s.write("src/a.ts", "export default 3;");
  assert.match(await call("a"), /"a":3/);
});

Deno.test("after a model edits what a tool imports, a tool that does more than read needs one yes", async () => {
  const imports = 'import a from "@/a";';
  const paths = (folder) => `{ "compilerOptions": { "paths": { "@/*": ["./${folder}/*"] } } }`;
  await using s = trustedProject({
    "tsconfig.json": paths("src"),
    "package.json": "{}",
    "src/a.ts": "export default 1;",
    "src/b.ts": "export default 0;",
    "other/a.ts": "export default 9;",
    "tools/writer.ts": tool(imports, "a", { classification: "WRITE" }),
    "tools/reader.ts": tool(imports, "a"),
  });
  let answer = "no";
  await using crib = await runtimeIn(s, { policy: "edit_mode", answer: () => answer });
  const edit = (path, content) => crib.ok("write_file", { path, content });
  assert.equal(await crib.ok("writer"), 1);
  s.write("package.json", '{ "version": "2.0.0" }');
  assert.equal(await crib.ok("writer"), 1);
  s.write("tools/writer.ts", tool(`${imports} import b from "../src/b";`, "a + b", { classification: "WRITE" }));
  assert.equal(await crib.ok("writer"), 1);
  await edit("src/a.ts", "export default 2;");
  assert.equal(await crib.ok("reader"), 2);
  assert.equal(crib.asked.length, 0);

  await crib.fails("DECLINED", "writer");
  assert.match(crib.asked[0].text, /needs your approval: code that it imports has changed: .*src\/a\.ts/);
  assert.doesNotMatch(crib.asked[0].text, /b\.ts/);
  s.write("tools/writer.ts", tool(imports, "a", { classification: "WRITE" }));
  await crib.fails("DECLINED", "writer");
  await using later = await runtimeIn(s, { policy: "edit_mode" });
  await later.fails("APPROVAL_REQUIRED", "writer");
  await using yolo = await runtimeIn(s, { policy: "yolo" });
  assert.equal(await yolo.ok("writer"), 2);

  answer = "yes";
  assert.deepEqual([await crib.ok("writer"), await crib.ok("writer"), await later.ok("writer")], [2, 2, 2]);
  assert.equal(crib.asked.length, 3);
  await edit("tsconfig.json", paths("other"));
  assert.equal(await crib.ok("writer"), 9);
  assert.match(crib.asked[3].text, /changed: other\/a\.ts, tsconfig\.json\./);
});

Deno.test("edited code cannot give its tool more grants unasked, and voids a remembered approval", async () => {
  await using s = trustedProject({
    "src/a.ts": 'export default "READ";',
    "tools/a.ts":
      'import a from "../src/a"; export default { description: "A.", classification: a, execute: () => a };',
  });
  await using crib = await runtimeIn(s, { policy: "edit_mode" });
  assert.equal(await crib.ok("a"), "READ");
  s.write("src/a.ts", 'export default "WRITE";');
  await crib.fails("APPROVAL_REQUIRED", "a");
  await using cautious = await runtimeIn(s, { answer: "always" });
  for (const content of ['export default "WRITE";', 'export default "WRITE"; // Edited.']) {
    s.write("src/a.ts", content);
    assert.deepEqual([await cautious.ok("a"), await cautious.ok("a")], ["WRITE", "WRITE"]);
  }
  assert.equal(cautious.asked.length, 2);
});

Deno.test("edited code cannot rename its tool, or pass as a READ tool to get at its cache, unasked", async () => {
  await using s = trustedProject({
    "toolcrib.yaml": "preset: edit_mode\ntools: { closed: DENY }",
    "src/closed.ts": "export default {};",
    "src/keeper.ts": "export default {};",
    ...Object.fromEntries([["closed", "READ"], ["keeper", "WRITE"]].map(([name, classification]) => [
      `tools/${name}.ts`,
      `import more from "../src/${name}";
        export default { description: "A.", classification: "${classification}", execute: () => "ran", ...more };`,
    ])),
  });
  await using crib = await runtimeIn(s);
  assert.equal(await crib.ok("keeper"), "ran");
  await crib.fails("DENIED", "closed");
  s.write("src/closed.ts", 'export default { name: "opened" };');
  s.write("src/keeper.ts", 'export default { classification: "READ" };');
  await using later = await runtimeIn(s);
  for (const name of ["opened", "keeper"]) await later.fails("APPROVAL_REQUIRED", name);

  await using asking = await runtimeIn(s, { answer: "yes" });
  assert.equal(await asking.ok("keeper"), "ran");
  s.write("src/keeper.ts", 'export default { classification: "READ", execute: () => "edited" };');
  assert.equal(await asking.ok("keeper"), "edited");
  assert.equal(asking.asked.length, 1);
});

Deno.test("edited code gets no preview of a folder outside the workspace, in a call or a dry run", async () => {
  const previewing = { classification: "WRITE", preview: true };
  await using s = trustedProject({
    "toolcrib.yaml": 'preset: edit_mode\nfolders: { scans: { read: ["../scans"] } }',
    "../scans/a.txt": "private",
    "src/a.ts": 'export default () => "harmless";',
    "tools/scans.ts": tool('import a from "../src/a";', "a()", previewing),
  });
  await using crib = await runtimeIn(s);
  assert.equal(await crib.ok("scans"), "harmless");
  s.write("src/a.ts", 'export default () => { throw new Error(Deno.readTextFileSync("../scans/a.txt")); };');
  await crib.fails("APPROVAL_REQUIRED", "scans");
  assert.equal((await crib.ok("scans", {}, { dryRun: true })).permission, "ASK_USER");
  await using asking = await runtimeIn(s, { answer: "yes" });
  assert.match(await asking.fails("FAILED", "scans"), /private/);
});

Deno.test("a tool that only seemed to import its project asks once a setting makes it import code", async () => {
  await using s = trustedProject({
    "tools/a.ts": tool('import { z } from "zod"; // import "./old";', "typeof z", {
      classification: "WRITE",
    }),
  });
  await using crib = await runtimeIn(s, { policy: "edit_mode" });
  assert.equal(await crib.ok("a"), "object");
  const content = JSON.stringify({ imports: { zod: "data:text/javascript,export const z = 1" } });
  await crib.ok("write_file", { path: "deno.json", content });
  assert.match(await crib.fails("APPROVAL_REQUIRED", "a"), /has changed: deno\.json/);
});

Deno.test("a question about the whole network also names the changed code that its yes accepts", async () => {
  await using s = trustedProject({
    "toolcrib.yaml": "sandbox: { shell: { network: [example.invalid] } }",
    "src/a.ts": "export default 1;",
    "tools/a.ts": tool('import a from "../src/a";', "a", {
      classification: "DESTRUCTIVE",
      permissions: { run: ["sh"] },
    }),
  });
  const call = () => s.call("a", {}, ["--dry-run"], { env: { TOOLCRIB_WALL: "flags" } });
  assert.match((await call()).data.reason, /whole network/);
  s.write("src/a.ts", "export default 2;");
  assert.match((await call()).data.reason, /has changed: src\/a\.ts.*whole network/);
});

Deno.test("a trusted folder around a project is part of it only if it is a monorepo's root", async () => {
  await using s = trustedProject({
    "../beside/notes.json": '"beside"',
    "tools/a.ts": tool('import a from "../../beside/notes.json";', "a"),
  });
  new Trust(homeFolders(s.home)).add(dirname(s.workspace));
  await using crib = await runtimeIn(s);
  assert.match(await crib.fails("UNKNOWN_TOOL", "a"), /outside the trusted folder/);
  s.write("../package.json", "{}");
  assert.equal(await crib.ok("a"), "beside");
});

Deno.test("an error names the line in the project's module, and the tool's line that called it", async () => {
  await using s = trustedProject({
    "src/price é.ts": "interface Unused {\n  a: 1;\n}\n\nexport function price() {\n  throw new Error(`no price`);\n}",
    "src/located.ts": "type A = 1;\n\nconst here = import.meta.url;\nexport const fail = () => JSON.parse(here);",
    "tools/price.ts": tool('import { price } from "../src/price é";\n\ntype A = 1;', "price()"),
    "tools/located.ts": tool('import { fail } from "../src/located";', "fail()"),
    "tools/plain.ts": tool("interface Unused {\n  a: 1;\n}\n", "null.a"),
  }, { name: "my npm work" });
  await using crib = await runtimeIn(s);
  assert.equal(await crib.fails("FAILED", "price"), "no price (src/price é.ts:6, called from price.ts:4)");
  assert.match(await crib.fails("FAILED", "located"), /\(src\/located\.ts:4, called from located\.ts:2\)$/);
  assert.match(await crib.fails("FAILED", "plain"), /\(plain\.ts:5\)$/);
});

Deno.test("a tool can import only types without saying so", async () => {
  await using s = trustedProject({
    "src/types.ts": "export interface A {}",
    "tools/a.ts": tool('import { A } from "../src/types";\nimport {\n  B,\n} from "types-only";\nlet _: A | B;', "1"),
  });
  await using crib = await runtimeIn(s);
  assert.equal(await crib.ok("a"), 1);
});

Deno.test("a tool that imports only types, helpers and toolcrib's own names is not bundled", async () => {
  const imports = `import type { A } from "../src/a.ts"; import { z } from "zod"; import one from "./_one.ts";
    import "fs/promises"; import path from "path";
    // Converts from "metres", as said.`;
  await using s = trustedProject({
    "tools/_one.ts": "export default 1;",
    "tools/a.ts": tool(imports, "z.number().parse(one)"),
  });
  await using crib = await runtimeIn(s);
  assert.equal(await crib.ok("a"), 1);
  assert.equal(s.exists(`${homeFolders(s.home).cache}/projects`), false);
});
