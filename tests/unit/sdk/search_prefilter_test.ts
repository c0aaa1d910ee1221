import assert from "node:assert/strict";
import { createLineSearch, forWholeText, literalFinder } from "../../../runtime/sdk/files/line_search.ts";
import { foldUnit, sketchFor } from "../../../runtime/sdk/files/text_memos.ts";
import { Pager } from "../../../runtime/sdk/lists.ts";
import { linesOf } from "../../../runtime/sdk/text/large_text.ts";
import { seeded } from "../../support/random.ts";

Deno.test("characters that a search takes for each other fold alike", () => {
  const all = Array.from({ length: 2 ** 16 }, (_, unit) => String.fromCharCode(unit)).filter((c) => c.isWellFormed());
  const cased = all.filter((c) => c.toLowerCase() !== c || c.toUpperCase() !== c).join("");
  for (const one of cased) {
    const alike = ["gi", "giu"].flatMap((flags) => cased.match(RegExp(one, flags)));
    assert.equal(new Set(alike.map((c) => foldUnit(c.charCodeAt(0)))).size, 1, one);
  }
});

Deno.test("sketches spare most reads, and never a file that matches, also after an edit", async () => {
  const random = seeded();
  const parts = [..."abksKS \u00a0\u212aſéЯяßẞσςΣ𐐀𐐨\n", "e\u0301"];
  const text = (most) => random.list(most, () => random.pick(parts)).join("");
  const texts = Array.from({ length: 40 }, () => text(60));
  const files = { version: (path) => Promise.resolve(texts[path]) };
  let reads = 0, matches = 0;
  for (let round = 0; round < 500; round++) {
    texts[round % texts.length] = text(60);
    const cut = [...random.pick(texts).replaceAll("\n", "")].slice(0, random.int(3, 6)).join("") || "abk";
    const query = random.chance() ? cut.toUpperCase() : cut;
    const caseSensitive = random.chance(0.2);
    const pager = new Pager({ offset: 0, limit: 2000 });
    const search = await createLineSearch(files, { query, caseSensitive }, pager);
    for (const [path, one] of texts.entries()) {
      await search.add(path, {
        async *[Symbol.asyncIterator]() {
          reads++;
          yield one;
        },
      });
    }
    sketchFor(Infinity);
    const find = literalFinder(query, caseSensitive);
    const expected = texts.filter((one) => find(one.normalize()).size > 0).length;
    assert.equal(search.end(), expected, `seed ${random.seed}: ${JSON.stringify(query)}`);
    matches += expected;
  }
  assert.ok(matches > 200 && reads < 500 * texts.length / 3, `${matches} matches, ${reads} reads`);
});

Deno.test("a pattern for a whole text misses no line's match, and matches across no line feed", () => {
  const random = seeded();
  const atoms = String.raw`a b . \s \S \w \W \D [^a] [\s\S] [\t-\r] \n \x0a \r (a|\s) (?:b$) (?<n>a) \[ []`.split(" ");
  const marks = String.raw`^ $ \b \B | (?=a) (?!\s) (?<!\s) (?s:.) (?-m:^)`.split(" ");
  const piece = () =>
    random.chance(0.25) ? random.pick(marks) : random.pick(atoms) + random.pick(["", "", "*", "+", "?"]);
  let rewritten = 0, matches = 0;
  for (let round = 0; round < 3000; round++) {
    const source = random.list(4, piece).join("").replace(/\(\?<n>/g, (_, at) => `(?<n${at}>`);
    const pattern = new RegExp(source, random.pick(["", "u", "iu", "m", "s"]));
    const whole = forWholeText(pattern);
    if (!whole) continue;
    rewritten++;
    const text = random.list(10, () => random.pick(["a", "b", " ", "[", "\n", "\r\n", "\r"])).join("");
    const seen = `seed ${random.seed}: ${pattern} in ${JSON.stringify(text)}`;
    const found = whole.exec(text);
    if (linesOf(text).some((line) => pattern.test(line))) assert.ok(found && ++matches, seen);
    assert.ok(!found?.[0].includes("\n"), seen);
  }
  assert.ok(rewritten > 1000 && matches > 500, `${rewritten} rewritten, ${matches} matches`);
});
