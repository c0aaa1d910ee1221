import assert from "node:assert/strict";
import { mockServer, runtimeIn } from "../../support/runtime.ts";
import { CHECKOUT, scratch } from "../../support/scratch.ts";

Deno.test("run_script combines tools, with imports, types, prints and a result", async () => {
  await using s = scratch({ "a.txt": "one two" });
  await using crib = await runtimeIn(s);
  const code = `import { basename } from "node:path";
    const counts: number[] = await Promise.all(Array.from({ length: 12 }, async () => (await tools.word_count({ path: "a.txt" })).words));
    console.log(basename("x/y"));
    return { success: false, error: await tools.read_file({ path: "absent" }).catch((error) => error.code), total: counts.length };`;
  assert.deepEqual(await crib.ok("run_script", { code }), {
    result: { success: false, error: "NOT_FOUND", total: 12 },
    output: "y",
  });
  assert.match(
    await crib.fails("FAILED", "run_script", { code: "console.log('so far');\nnull.a" }),
    /script\.ts:2.*so far/,
  );
  assert.equal(crib.list().find(({ name }) => name === "run_script").annotations.readOnly, false);
  assert.deepEqual([...Deno.readDirSync(`${s.home}/cache/scripts`)], []);
});

Deno.test("a script can do nothing by itself, and nothing through a tool that the policy would refuse", async () => {
  await using s = scratch({ "a.txt": "text", ".env": "KEY=1" });
  await using mock = mockServer();
  const policy = { tools: { get_time: "DENY" }, rules: [{ changes: "kept/**", permission: "DENY" }] };
  await using crib = await runtimeIn(s, { policy, answer: false });
  const attempts = [
    ["NOT_PERMITTED", `Deno.readTextFile(${JSON.stringify(s.at("a.txt"))})`],
    ["NOT_PERMITTED", `Deno.writeTextFile(${JSON.stringify(s.at("b.txt"))}, "")`],
    ["NOT_PERMITTED", `fetch("${mock.url}")`],
    ["NOT_PERMITTED", "new Deno.Command('true').output()"],
    ["NOT_PERMITTED", "tools.read_file({ path: '.env' })"],
    ["DENIED", "tools.get_time()"],
    ["DENIED", "tools.write_file({ path: 'kept/a', content: '' })"],
    ["DECLINED", "tools.write_file({ path: 'b.txt', content: '' })"],
    ["DECLINED", "tools.run_script({ code: 'await tools.delete_path({ path: `a.txt` })' })"],
  ];
  for (const [code, attempt] of attempts) await crib.fails(code, "run_script", { code: `return await ${attempt}` });
  assert.deepEqual([s.exists("a.txt"), s.exists("b.txt"), mock.requests], [true, false, []]);
  assert.match(crib.asked[0].text, /made by run_script/);
  assert.match(
    (await s.cli(["audit", "--json", "--tool", "delete_path"])).stdout,
    /"through": ?\["run_script","run_script"\]/,
  );
});

Deno.test("a script is bounded in depth, calls and time, but not while a person thinks", async () => {
  await using s = scratch();
  const slowly = () => new Promise((resolve) => setTimeout(resolve, 5_000, true));
  await using patient = await runtimeIn(s, { policy: { limits: { timeoutMs: 4_000 } }, answer: slowly });
  await Promise.all([
    patient.ok("run_script", { code: "await tools.write_file({ path: 'a', content: '' })" }),
    patient.fails("TIMEOUT", "run_script", { code: "await new Promise((resolve) => setTimeout(resolve, 60_000))" }),
  ]);
  await using crib = await runtimeIn(s);
  const again = "const again = (f) => tools.run_script({ code: `return (${f})(${f})` }); return again(again)";
  assert.match(await crib.fails("LIMIT", "run_script", { code: again }), /4 deep/);
  assert.match(await crib.fails("LIMIT", "run_script", { code: "for (;;) await tools.get_time()" }), /1000 requests/);
});

Deno.test("toolcrib run gives a script its arguments, helpers and prompts, and its exit status", async () => {
  await using s = scratch({ "a.md": "one", "b.md": "one two", "../lib.ts": "export const text = 'saved';" });
  const example = await s.cli(["run", `${CHECKOUT}/examples/scripts/longest.ts`, "1", "--json"]);
  assert.deepEqual(JSON.parse(example.stdout).data, [{ path: "b.md", words: 2 }]);
  const script = s.write(
    "../save.ts",
    "import { text } from './lib.ts'; await tools.write_file({ path: args[0], content: text }); console.log('done');",
  );
  assert.deepEqual([(await s.cli(["run", script, "c"], { stdin: "n\n" })).code, s.exists("c")], [3, false]);
  assert.deepEqual([(await s.cli(["run", script, "c"], { stdin: "y\n" })).stdout, s.read("c")], ["done\n", "saved"]);
  assert.equal((await s.cli(["run", s.at("absent.ts")])).code, 2);
});

Deno.test("a script imports nothing that a direct call could not read", async () => {
  await using s = scratch({
    "../policy.yaml": "protect: [private]\nrules: [{ tool: read_file, when: { path: no.json }, permission: DENY }]",
  });
  const importing = async (path, place = "") => {
    s.write(place + path, path.endsWith(".ts") ? "export default 42" : "42");
    const type = path.endsWith(".ts") ? "" : 'with { type: "json" }';
    const script = s.write(`${place}${crypto.randomUUID()}.ts`, `export { default } from "./${path}" ${type};`);
    const { stdout } = await s.cli(["run", script, "--json", "--policy", s.at("../policy.yaml")]);
    return JSON.parse(stdout).data ?? JSON.parse(stdout).code;
  };
  const refused = [[".env.json"], ["private/a.ts"], ["no.json"], ["outside.json", "../"]];
  assert.deepEqual(
    await Promise.all([["yes.json"], ...refused].map((one) => importing(...one))),
    [42, ...refused.map(() => "NOT_PERMITTED")],
  );
});

Deno.test("run_script takes code as models write it, and says when a call was not awaited", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s);
  for (
    const code of [
      '/* Join. */\nimport {\n  join,\n} from "node:path" // why\nimport "node:os"\nreturn join("a", "b")',
      '```ts\nreturn "a/b";\n```\n',
      "const source = `\nexport const a = 1;`;\nreturn 'a/b'",
      'import("node:os"); return "a/b"',
      "// Done.\nexport default 'a/b';",
    ]
  ) assert.deepEqual(await crib.ok("run_script", { code }), { result: "a/b", output: "" }, code);
  const code = "async function main() { await tools.get_time(); }\nmain();";
  assert.match((await crib.ok("run_script", { code })).output, /await main\(\)/);
});
