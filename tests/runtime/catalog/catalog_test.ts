import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { eventually, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const BROKEN = {
  syntax: ["export default {", /SyntaxError|could not be parsed/],
  throws: ['throw new Error("no luck");', /no luck/],
  exits: ["Deno.exit(3);", /status 3/],
  hangs: ["for (;;);", /did not finish loading/],
  no_default: ["export const a = 1;", /no default export/],
  no_class: ["export default { execute() {} };", /no classification/],
  misspelt: [toolSource({ permisions: {} }), /Did you mean "permissions"/],
  read_net: [toolSource({ permissions: { net: ["example.com"] } }), /READ tool cannot declare permissions.net/],
  write_job: [
    toolSource({ classification: "WRITE", background: true, permissions: { run: ["sh"] } }),
    /DESTRUCTIVE or EXTERNAL/,
  ],
  native_preview: [toolSource({ classification: "WRITE", preview: true, permissions: { native: true } }), /native/],
  preview_env: [toolSource({ classification: "WRITE", preview: true, permissions: { env: ["A"] } }), /preview/],
  reserved: [toolSource({ inputSchema: { type: "object", properties: { workspace: {} } } }), /reserved/],
  "two words": [toolSource({}), /cannot be a tool's name/],
  read_file: [toolSource({ description: "An impostor." }), /is taken by .*read_file\.ts/],
  renamed: [toolSource({ name: "Sound" }), /is taken by .*sound\.ts/],
  remote: ['import "https://example.invalid/a.ts";', /example\.invalid/],
};

Deno.test("each broken file is reported with its path and cause, and takes no other tool down", async () => {
  await using s = scratch({ "a.txt": "real" });
  for (const [name, [source]] of Object.entries(BROKEN)) s.tool(name, source);
  s.tool("sound", toolSource({}));
  for (const name of ["_helper.ts", "a_test.ts", "a.test.ts", "a.d.ts", "notes.md"]) s.tool(name, "not a tool {");
  await using crib = await runtimeIn(s);
  for (const [name, [, cause]] of Object.entries(BROKEN)) {
    assert.match(
      crib.notices.find((line) => line.startsWith(`${s.tools}/${name}.ts: `)) ?? `nothing on ${name}`,
      cause,
    );
  }
  assert.equal(crib.notices.length, Object.keys(BROKEN).length);
  assert.equal(await crib.ok("sound"), "ran");
  assert.equal((await crib.ok("read_file", { path: "a.txt" })).content, "real");
  assert.match(await crib.fails("UNKNOWN_TOOL", "throws"), /throws\.ts.*no luck/);
  assert.match(await crib.fails("UNKNOWN_TOOL", "word_cuont"), /Did you mean "word_count"/);
});

Deno.test("added, edited and removed files take effect with no restart, and so do edits of a helper", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s);
  s.tool("_say", "export const word = 'one';");
  const file = s.tool("say", toolSource({}, "() => word", "import { word } from './_say.ts';"));
  await eventually(() => crib.names().includes("say"));
  assert.equal(await crib.ok("say"), "one");
  s.tool("_say", "export const word = 'two';");
  assert.equal(await crib.ok("say"), "two");
  s.tool("say", toolSource({ classification: "WRITE" }));
  await crib.fails("APPROVAL_REQUIRED", "say");
  Deno.removeSync(file);
  await crib.fails("UNKNOWN_TOOL", "say");
  assert.ok(!crib.names().includes("say"));
});

Deno.test("a description is made once for the same content, and again when a helper changes", async () => {
  await using s = scratch();
  const source =
    "import './_h.ts'; export default { description: crypto.randomUUID(), classification: 'READ', execute() {} };";
  const description = async () => {
    s.tool("random", source);
    await using crib = await runtimeIn(s);
    return crib.list().find(({ name }) => name === "random").description;
  };
  s.tool("_h", "// one");
  const first = await description();
  assert.equal(await description(), first);
  s.tool("_h", "// two");
  assert.notEqual(await description(), first);
});

Deno.test("a tool file with a byte order mark and CRLF, or in JavaScript, or behind a link, loads", async () => {
  await using s = scratch();
  s.tool("marked", `\ufeff${toolSource({}, "() => 'é'").replaceAll("\n", "\r\n")}`);
  s.tool("plain.js", toolSource({}, undefined, 'import "zod/v4";'));
  Deno.symlinkSync(s.write("../elsewhere/real.ts", toolSource({})), `${s.tools}/linked.ts`);
  await using crib = await runtimeIn(s);
  assert.deepEqual([await crib.ok("marked"), await crib.ok("plain"), await crib.ok("linked")], ["é", "ran", "ran"]);
});

Deno.test("register adds one file from anywhere, and refuses one that is broken", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s);
  const info = await crib.register(pathToFileURL(s.write("../one/extra.ts", toolSource({}))));
  assert.deepEqual([info.name, await crib.ok("extra")], ["extra", "ran"]);
  await assert.rejects(crib.register(s.write("../one/bad.ts", "export {};")), /bad\.ts.*no default export/);
  await assert.rejects(crib.register(s.at("../one/absent.ts")), /absent\.ts/);
});

Deno.test("the user's own tools load, and an untrusted workspace's do not", async () => {
  await using s = scratch({ "tools/theirs.ts": toolSource({}), "toolcrib.yaml": "preset: yolo" });
  s.write(`${s.home}/tools/mine.ts`, toolSource({}));
  await using crib = await runtimeIn(s);
  assert.deepEqual(crib.names().filter((name) => /mine|theirs/.test(name)), ["mine"]);
  await crib.fails("APPROVAL_REQUIRED", "write_file", { path: "a", content: "" });
  assert.match(crib.notices.join("\n"), /^Ignoring toolcrib\.yaml and tools\/ .*toolcrib trust.*$/);
});
