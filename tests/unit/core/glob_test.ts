import assert from "node:assert/strict";
import { pathGlob, textGlob } from "../../../runtime/core/glob.ts";
import { seeded } from "../../support/random.ts";

Deno.test("path globs match as a shell's do, dot files included, in any letter case and Unicode form", () => {
  const cases = [
    ["drafts/**", ["drafts", "drafts/a", "Drafts/b/.c"], ["drafts2/a", "x/drafts/a"]],
    ["*.md", ["a.md", ".md", "A.MD"], ["d/a.md", "a.mdx"]],
    ["**/*.{md,txt}", ["a.md", "d/e/a.txt"], ["a.ts"]],
    ["caf\u00e9/?", ["cafe\u0301/😀"], ["cafe/a", "caf\u00e9/ab"]],
    ["[a-c][!x]", ["ay"], ["ax", "dy"]],
  ];
  for (const [glob, yes, no] of cases) assert.deepEqual([...yes, ...no].filter(pathGlob(glob)), yes, glob);
});

Deno.test("a text glob agrees with the regular expression that it stands for", () => {
  const random = seeded();
  for (let round = 0; round < 5000; round++) {
    const glob = random.list(6, () => random.pick(["a", "b", "*", "?", "[ab]", "{a,bb}"])).join("");
    const text = random.list(7, () => random.pick(["a", "b", "/", "\n"])).join("");
    const source = glob.replaceAll("?", ".").replaceAll("*", ".*").replaceAll("{a,bb}", "(a|bb)");
    assert.equal(textGlob(glob)(text), new RegExp(`^${source}$`, "s").test(text), `${glob} on ${JSON.stringify(text)}`);
  }
});

Deno.test("escaped text matches itself and nothing longer", () => {
  const random = seeded();
  for (let round = 0; round < 2000; round++) {
    const text = random.list(8, () => random.pick([..."a*?[]{},\\!-"])).join("");
    assert.deepEqual([text, `${text}a`].map(textGlob(text.replace(/[\\*?[\]{}]/g, "\\$&"))), [true, false], text);
  }
});
