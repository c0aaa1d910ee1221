import assert from "node:assert/strict";
import { foldUnit, literalFinder, SearchPrefilter } from "../../../runtime/sdk/files/line_search.ts";
import { seeded } from "../../support/random.ts";

Deno.test("characters that a search takes for each other fold alike", () => {
  const all = Array.from({ length: 2 ** 16 }, (_, unit) => String.fromCharCode(unit)).filter((c) => c.isWellFormed());
  const cased = all.filter((c) => c.toLowerCase() !== c || c.toUpperCase() !== c).join("");
  for (const one of cased) {
    const alike = ["gi", "giu"].flatMap((flags) => cased.match(RegExp(one, flags)));
    assert.equal(new Set(alike.map((c) => foldUnit(c.charCodeAt(0)))).size, 1, one);
  }
});

Deno.test("the sieve spares most reads, and never a file that matches, also after an edit", async () => {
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
    const find = literalFinder(query, random.chance(0.2));
    const sieve = new SearchPrefilter(files, query, 0);
    for (const [path, one] of texts.entries()) {
      const found = await sieve.search(path, find, (find) => Promise.resolve(++reads > 0 && find(one).size > 0));
      assert.equal(found, find(one).size > 0, `seed ${random.seed}: ${JSON.stringify([query, one])}`);
      matches += found;
    }
  }
  assert.ok(matches > 200 && reads < 500 * texts.length / 3, `${matches} matches, ${reads} reads`);
});
