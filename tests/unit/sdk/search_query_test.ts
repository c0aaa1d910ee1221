import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { Matcher } from "../../../runtime/sdk/search/matcher.ts";
import { parseQuery } from "../../../runtime/sdk/search/parse_query.ts";
import { lookUp, TEXT_INDEX } from "../../../runtime/sdk/search/text_index.ts";
import { seeded } from "../../support/random.ts";

const TEXT = "abc é 链接 NEAR 😀\n- [ ] Task #a/b\n# كتاب";

/** An index of one note, and whether a query finds it. */
function oneNote() {
  const db = new DatabaseSync(":memory:");
  db.exec(`CREATE TABLE notes (id INTEGER PRIMARY KEY, path); INSERT INTO notes VALUES (1, 'a.md')`);
  db.exec(TEXT_INDEX.tables);
  TEXT_INDEX.writer(db).add(1, { path: "a.md", text: TEXT, names: ["a"], tags: ["a/b"], properties: { k: "v", n: 3 } });
  const ctx = { workspace: "", files: { list: () => Promise.resolve([]), readText: () => Promise.resolve(TEXT) } };
  return {
    async isFound(written) {
      const { query } = parseQuery(written);
      const { candidates, undecided, hits } = lookUp(db, query);
      const matcher = await Matcher.for(ctx, query, hits);
      await matcher.snippets({ id: 1, path: "a.md" });
      return (await matcher.filter(candidates, undecided)).length === 1;
    },
    [Symbol.dispose]: () => db.close(),
  };
}

Deno.test("a query that cannot be read gets an error that names the part", () => {
  const faults = {
    "(a OR b": /"\(" is not closed/,
    "a OR b)": /"\)" closes nothing/,
    "line:(a b": /"\(" is not closed/,
    "a OR": /OR needs a word/,
    "a OR OR b": /OR needs a word/,
    "[status:a OR]": /OR needs a word/,
    "[status:open": /\[status: is not closed/,
    "[due:<soon]": /<soon must compare with a number or a date/,
    "[due:<2030-13-01]": /<2030-13-01 must compare/,
    "modified:>7": /modified: must compare with a date/,
    "/a(b/": /Invalid regular expression.*Unterminated group/,
    "/[a/": /not a whole \/regular expression/,
    "/\\d+": /not a whole \/regular expression/,
    "a task:": /task: needs something to find, or "" for any task/,
    "line:++": /line: has only punctuation/,
    "file:(a tag:b)": /tag: cannot be used inside file:/,
    "heading:(a b)": /heading: is not an operator/,
    ["(".repeat(500)]: /nest more than 12 deep/,
    ["line:".repeat(200) + "a"]: /nest more than 12 deep/,
  };
  for (const [query, message] of Object.entries(faults)) {
    assert.throws(() => parseQuery(query), { code: "INVALID_INPUT", message }, query);
  }
});

Deno.test("other engines' syntax is named, and what only resembles it is not", () => {
  const foreign = ["[a!=b]", "[a:!=b]", "[a=b]", "[a < 5]", "[a::b]", "[a:1..5]", "[a:b*]", "due<2030"];
  for (const query of foreign) assert.deepEqual(parseQuery(query).foreign, [query]);
  const parts = { "tag:a,b": "a,b", "tag:a*": "a*", "path:a/*.md": "a/*.md", "file:a*": "a*", "tag:a or [b]": "or" };
  for (const [query, part] of Object.entries(parts)) assert.deepEqual(parseQuery(query).foreign, [part]);
  for (const query of ["this or that", "or [[Note]]", "[a:<=5]", "[a:/b*/]", '[a:"b*"]', "path:a,b", "<b>", "link*"]) {
    assert.deepEqual(parseQuery(query).foreign, [], query);
  }
});

Deno.test("any text is a query that runs, or is refused as invalid", async () => {
  const random = seeded();
  using note = oneNote();
  const pieces = [
    ..."\"'-[]:#*^(){}<>=\\/ \n\0é链😀¦“\ud800\u0301",
    ..."tag: path: file: line: task: block: content: match-case: modified: abc NEAR names: null 3 ال [k:".split(" "),
    " OR ",
  ];
  let ran = 0;
  for (let round = 0; round < 800; round++) {
    const noise = random.list(12, () => random.pick(pieces)).join("");
    await note.isFound(noise).then(() => ran++, (error) => {
      assert.equal(error.code, "INVALID_INPUT", `seed ${random.seed}: ${JSON.stringify(noise)}: ${error}`);
    });
  }
  assert.ok(ran > 400, `${ran} ran`);
  assert.ok(await note.isFound("-x ".repeat(333)));
  assert.ok(await note.isFound(`${"x OR ".repeat(199)}abc`));
  assert.ok(await note.isFound(`${"x OR abc (".repeat(11)}x OR abc content:abc${")".repeat(11)}`));
});

Deno.test("terms joined by spaces, OR, minus and parentheses follow Boolean logic", async () => {
  const random = seeded();
  using note = oneNote();
  const met =
    `abc|E|"abc e"|链接|😀|الكتاب|tag:a|path:a.|file:a|[k]|[k:v]|[n:>2]|[k:w OR v]|/b./|content:abc|line:(abc e)|\
task-todo:task|match-case:NEAR|section:(abc task)`.split("|");
  const unmet = `zzz|"e abc"|tag:b|path:b|file:b|[k:w]|[n:<2]|[k:null]|/^b/|line:(abc task)|task-done:task|\
match-case:near|block:(abc task)`.split("|");
  const generate = (depth) => {
    if (depth === 0 || random.chance(0.2)) {
      return random.chance() ? [random.pick(met), true] : [random.pick(unmet), false];
    }
    const [[a, isA], [b, isB], [c, isC]] = [0, 1, 2].map(() => generate(depth - 1));
    return random.pick([
      [`(-${a})`, !isA],
      [`(${a} ${b})`, isA && isB],
      [`( ${a} OR ${b} )`, isA || isB],
      [`(${a} ${b} OR ${c})`, isA && isB || isC],
      [`(${a} OR -${b} ${c})`, isA || !isB && isC],
    ]);
  };
  for (let round = 0; round < 200; round++) {
    const [query, expected] = generate(3);
    assert.equal(await note.isFound(query), expected, `seed ${random.seed}: ${query}`);
  }
});
