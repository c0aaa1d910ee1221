import assert from "node:assert/strict";
import { splitWords } from "../../../../runtime/frontends/repl/split_words.ts";
import { seeded } from "../../../support/random.ts";

Deno.test("a line splits as in a shell, but leaves JSON, globs and lone backslashes alone", () => {
  for (
    const [line, ...words] of [
      [` a  b="c d"\t'e "f"' `, "a", "b=c d", 'e "f"'],
      [String.raw`a="1\n2" b='1\n2' c=1\ 2 d=\d+ e=""`, "a=1\n2", String.raw`b=1\n2`, "c=1 2", String.raw`d=\d+`, "e="],
      [`t {"a": "b } c"} --json`, "t", `{"a": "b } c"}`, "--json"],
      [`t edits=[{"old": "it's"}] x=1`, "t", `edits=[{"old": "it's"}]`, "x=1"],
      ["t glob={a,b}/*.md link=[[Note]] tag=#x", "t", "glob={a,b}/*.md", "link=[[Note]]", "tag=#x"],
      [`t {"a": 1`, "t", `{"a": 1`],
    ]
  ) assert.deepEqual(splitWords(line), words);
  assert.throws(() => splitWords("a=it's"), /never closed/);
});

const PIECES = [..."ab1 \t\"'\\={}[]:,#né😀", "\\n", "null"];

Deno.test("any words come back from a line, however they are quoted", () => {
  const random = seeded();
  const text = () => random.list(8, () => random.pick(PIECES)).join("");
  const quotings = [
    (word) => `"${word.replace(/["\\]/g, "\\$&")}"`,
    (word) => `'${word.replaceAll("'", `'\\''`)}'`,
    (word) => `''${word.replace(/[ \t"'\\]/g, "\\$&")}`,
  ];
  const spelling = () => {
    const value = text();
    const json = JSON.stringify({ [text()]: [value] }).replace("{", "{ ");
    const quoted = random.pick(quotings)(value);
    return random.pick([[value, quoted], [`k=${value}`, `k=${quoted}`], [json, json], [`k=[${json}]`, `k=[${json}]`]]);
  };
  for (let round = 0; round < 3000; round++) {
    const words = random.list(5, spelling);
    const line = words.map(([, written]) => written).join(random.pick([" ", "\t", "  "]));
    assert.deepEqual(splitWords(line), words.map(([word]) => word), `seed ${random.seed}: ${line}`);
  }
});

Deno.test("any line either splits or is refused for an open quote", () => {
  const random = seeded();
  for (let round = 0; round < 3000; round++) {
    const line = random.list(20, () => random.pick(PIECES)).join("");
    try {
      assert.ok(splitWords(line).join("").length <= line.length);
    } catch (error) {
      assert.match(error.message, /never closed/, `seed ${random.seed}: ${line}`);
    }
  }
});
