import assert from "node:assert/strict";
import { lintTool, RULES } from "../../../runtime/catalog/lint.ts";
import { readManifest } from "../../../runtime/catalog/read_manifest.ts";
import { toolSource } from "../../support/runtime.ts";
import { CHECKOUT, scratch } from "../../support/scratch.ts";

const strict = (properties, more = {}) => ({ type: "object", properties, additionalProperties: false, ...more });
const text = { type: "string", description: "Some text" };
const takes = (properties, more) => ({ inputSchema: strict(properties, more) });
const SOUND = { description: "Sound.", classification: "READ", ...takes({}), outputSchema: { type: "string" } };

const CASES = [
  [[], {}],
  [["missing_description"], { description: " " }],
  [["missing_output_schema"], { outputSchema: undefined }],
  [
    ["undescribed_parameter"],
    takes({ a: { type: "array", description: "A", items: strict({ b: { type: "number" } }) } }),
  ],
  [["non_strict_object"], { inputSchema: { type: "object" } }],
  [["non_strict_object"], takes({ a: { type: "object", description: "A", properties: {} } })],
  [[], takes({ a: { type: "object", description: "A record", additionalProperties: text } })],
  [["inexpressible_refinement"], { refined: true }, "z.string().refine(isEven)"],
  [[], { refined: true }, "z.string().regex(/a/)"],
  [["unportable_schema"], { inputSchema: { anyOf: [strict({ a: text }), strict({ b: text })] } }],
  [["unportable_schema"], takes({ next: { $ref: "#", description: "Next" } })],
  [["unportable_name"], { name: "2fast" }],
  [["unportable_name"], { name: "a".repeat(53) }],
  [[], { name: "a".repeat(52) }],
  [["unportable_name"], takes({ "a b": text })],
  [["path_without_path_arg"], takes({ outputFiles: { type: "array", description: "A", items: text } })],
  [[], takes({ path: { ...text, format: "path" }, profile: text })],
  [["exceeds_classification"], {}, "await ctx.files.write(a, b)"],
  [["exceeds_classification"], { classification: "WRITE" }, "await Deno.remove(a)"],
  [["exceeds_classification"], {}, "await fetch(url)"],
  [[], { classification: "EXTERNAL", permissions: { net: ["example.com"] } }, "await fetch(url)"],
  [[], {}, '// fetch(url)\nlog("ctx.files.remove(a)"); Deno.writeTextFile(ctx.cacheDir + name, a)'],
  [["secret_not_sensitive"], takes({ apiKey: text })],
  [[], { ...takes({ apiKey: text, pageToken: text }), sensitive: ["apiKey"] }],
  [["stateful_without_governance"], { annotations: { stateful: true } }],
  [[], { annotations: { stateful: true, idempotent: true } }],
  [[], { annotations: { stateful: true }, classification: "DESTRUCTIVE" }],
  [[], takes({ path: text }), "// toolcrib-lint-ignore path_without_path_arg: part of a URL"],
  [
    ["missing_description", "invalid_waiver"],
    { description: "" },
    "// toolcrib-lint-ignore missing_description\nnext()",
  ],
  [["invalid_waiver"], {}, "// toolcrib-lint-ignore no_such: reason"],
];

Deno.test("each rule finds its fault, and lets the sound form pass", () => {
  for (const [expected, fields, source = ""] of CASES) {
    const manifest = readManifest(JSON.parse(JSON.stringify({ ...SOUND, ...fields })), "tool");
    const rules = lintTool({ manifest, file: "tool.ts" }, source).map(({ rule }) => rule);
    assert.deepEqual(rules, expected, JSON.stringify([fields, source]));
  }
});

Deno.test("the manual gives every rule", () => {
  const page = Deno.readTextFileSync(`${CHECKOUT}/docs/authoring-aids.md`);
  for (const rule of RULES) assert.ok(page.includes(`| \`${rule}\``), rule);
});

Deno.test("lint covers the user's tools, broken ones too, or those that are named", async () => {
  await using s = scratch({ "loose.ts": toolSource(SOUND, "() => fetch(url)") });
  s.tool("sound", toolSource(SOUND));
  s.tool("broken", "export default {");
  const lint = async (...args) => {
    const { code, stdout } = await s.cli(["lint", "--json", ...args]);
    const { checked, findings = [] } = JSON.parse(stdout);
    return [code, checked, ...findings.map(({ rule, line }) => line ? `${rule}:${line}` : rule)];
  };
  assert.deepEqual(await lint(), [1, 2, "load_error"]);
  assert.deepEqual(await lint("sound"), [0, 1]);
  assert.deepEqual(await lint(s.at("loose.ts")), [1, 1, "exceeds_classification:2"]);
  const folder = ["_helper.ts", "_lib/a.ts", "a_test.ts", "deno.json"].map((name) => s.write(`more/${name}`, "{"));
  s.write("more/other.ts", toolSource(SOUND));
  assert.deepEqual(await lint(s.at("more"), s.at("more/_lib"), ...folder.filter((path) => !path.includes("_lib"))), [
    0,
    1,
  ]);
  assert.deepEqual(await lint(folder[0]), [0, 0]);
  assert.deepEqual(await lint("nothing"), [2, undefined]);
});
