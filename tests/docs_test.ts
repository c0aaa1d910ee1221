import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { LIMITS } from "../runtime/core/limits.ts";
import { generated } from "../runtime/packaging/generate.ts";
import { runtimeIn } from "./support/runtime.ts";
import { CHECKOUT, run, scratch } from "./support/scratch.ts";

const PAGES = ["README.md", "CONTRIBUTING.md", ...globSync("docs/*.md", { cwd: CHECKOUT })];
const page = (name) => Deno.readTextFileSync(join(CHECKOUT, name));

/** The code blocks whose first line is a comment with a file's name. */
const EXAMPLES = new Map(
  PAGES.flatMap((name) => [...page(name).matchAll(/^```\w+\n((?:\/\/|#) (\S+)\n[^]*?)^```/gm)])
    .map(([, source, file]) => [file, source]),
);

Deno.test("the manual's tools load and do what they say", async () => {
  await using s = scratch();
  for (const [file, source] of EXAMPLES) if (file.startsWith("tools/")) s.write(`../${file}`, source);
  // The README tells its reader to save this tool in the checkout, so its name may be taken.
  Deno.renameSync(join(s.tools, "replace_text.ts"), join(s.tools, "readme_tool.ts"));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.deepEqual(crib.notices, []);
  assert.deepEqual(await crib.ok("add_note", { path: "a.md", line: "one" }), { characters: 4 });
  assert.equal(await crib.ok("readme_tool", { path: "a.md", from: "one", to: "two" }), "Changed a.md.");
  assert.equal(s.read("a.md"), "two\n");
  assert.equal(await crib.ok("double", { n: 4 }), 8);
});

Deno.test("the manual's script and plugin do what it says", async () => {
  await using s = scratch({ "notes.md": "one two" });
  for (const [file, source] of EXAMPLES) if (/^(count\.ts|\.toolcrib\/)/.test(file)) s.write(file, source);
  await s.cli(["trust"]);
  assert.equal((await s.cli(["run", s.at("count.ts"), "notes.md"])).stdout, "notes.md has 2 words\n");
  assert.equal((await s.cli(["hello", "Ada"])).stdout, "Hello, Ada!\n");
});

Deno.test("the library's example runs from an unrelated folder", async () => {
  await using s = scratch({ "example.ts": EXAMPLES.get("example.ts").replace("./toolcrib", CHECKOUT) });
  const { stdout, stderr } = await run(Deno.execPath(), ["run", "-A", "example.ts"], { cwd: s.workspace, env: s.env });
  assert.equal(stdout, "{ words: 2 }\n", stderr);
});

Deno.test("the manual gives every limit, at its value", () => {
  const rows = page("docs/limits.md").matchAll(/^\| `(\w+)` +\| ([\d,]+)( KB| MB| GB)? /gm);
  const unit = { " KB": 2 ** 10, " MB": 2 ** 20, " GB": 2 ** 30 };
  const stated = Array.from(
    rows,
    ([, name, number, suffix]) => [name, number.replaceAll(",", "") * (unit[suffix] ?? 1)],
  );
  assert.deepEqual(Object.fromEntries(stated), LIMITS);
});

Deno.test("the files that are generated from the built-in tools are up to date (deno task generate)", async () => {
  // A tool that a user has dropped into tools/ is none of this test's business.
  const known = JSON.parse(page("tools/_manifests.json"));
  for (
    const [path, text] of Object.entries(await generated((name) => name in known))
  ) {
    assert.equal(page(path), text, path);
  }
});

Deno.test("the index names every page of the manual once, with a sentence", () => {
  const entries = page("docs/README.md").matchAll(/^- \[[^\]]+\]\(([\w-]+\.md)\) \w/gm);
  const named = Array.from(entries, ([, file]) => file);
  const pages = globSync("*.md", { cwd: join(CHECKOUT, "docs") }).filter((file) => file !== "README.md");
  assert.deepEqual(named.sort(), pages.sort());
});

Deno.test("each policy in the README and the recipes is sound, and passes its own tests", async () => {
  await using s = scratch({ ".obsidian/app.json": "{}" });
  for (const name of ["README.md", "docs/recipes.md"]) {
    const policies = Array.from(page(name).matchAll(/^```yaml\n([^]*?)^```/gm), ([, policy]) => policy);
    assert.notEqual(policies.length, 0, name);
    for (const policy of policies) {
      const { code, stdout, stderr } = await s.cli(["policy", "check", s.write("../policy.yaml", policy)]);
      assert.equal(code, 0, `${name}:\n${policy}${stdout}${stderr}`);
    }
  }
});

Deno.test("every link in the manual leads somewhere", () => {
  for (const name of PAGES) {
    for (const [, path, anchor] of page(name).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)) {
      const target = path ? join(dirname(name), path) : name;
      assert.ok(existsSync(join(CHECKOUT, target)), `${name}: ${path}`);
      if (!anchor) continue;
      const headings = page(target).match(/^#+ .*/gm).map((h) => h.replace(/^#+ |[^\w -]/g, "").toLowerCase());
      assert.ok(headings.some((heading) => heading.replaceAll(" ", "-") === anchor), `${name}: #${anchor}`);
    }
  }
});
