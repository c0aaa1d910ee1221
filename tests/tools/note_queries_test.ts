// Obsidian's search syntax, and the order and properties of results.
import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const withProperties = (yaml, body = "") => `---\n${yaml}\n---\n${body}`;
const markdown = (notes) => Object.fromEntries(Object.entries(notes).map(([name, text]) => [`${name}.md`, text]));
const namesOf = ({ notes }) => notes.map(({ path }) => path.replace(/\.md$/, ""));

/** Runs `work` with a function that searches a vault of these notes. */
async function inVault(notes, work, otherFiles = {}) {
  await using s = scratch({ ".obsidian/app.json": "{}", ...markdown(notes), ...otherFiles });
  await using crib = await runtimeIn(s);
  await work((query, more) => crib.ok("search_notes", { query, limit: 100, ...more }), crib, s);
}

async function assertFinds(search, cases) {
  for (const [query, names] of cases) assert.deepEqual(namesOf(await search(query)).sort(), names.toSorted(), query);
}

Deno.test("each example in Obsidian's help on search finds the right files", async () => {
  const notes = {
    m: "meeting",
    w: "work",
    mw: "work before the meeting",
    up: "meetup personal",
    mu: "meeting meetup",
    mwp: "meeting work personal",
    mup: "meeting meetup personal",
    mwu: "meeting work meetup",
    short: withProperties("duration: 4.5", "meeting"),
    five: withProperties("duration: 5", "meeting"),
    long: withProperties("duration: 30", "meeting"),
    film: "Star Wars",
    sky: "wars over a star",
    quote: 'Then they said "hello" to each other.',
    unquoted: "they said hello and waved to each other",
    "20220915": "",
    "Daily notes/2022-07-04": "",
    "Daily notes/2022-08": "",
    dated: "It was 2022-01-01, or 202209.",
    "happy cat": "asleep",
    pet: "a happy cat",
    camel: "HappyCat at IKEA",
    lower: "happycat at Ikea",
    tagged: withProperties("tags: [myjob/work]", "#errand"),
    cake: "Mix the flour.",
    bread: "Mix it.\nAdd flour.",
    together: "The dog\nand the cat",
    near: "# A\ndog\n\ncat",
    far: "# A\ndog\n## B\ncat",
    todo: "- [ ] call Ann",
    done: "1. [x] Call Bo",
    mail: "- [ ] email Cy\n\ncall\n```\n- [ ] call\n```",
    alias: withProperties("aliases: [Name, Other]"),
    blank: withProperties("aliases:"),
    emptyText: withProperties('aliases: ""'),
    emptyList: withProperties("aliases: []"),
    draft: withProperties("status: Draft", "embed"),
    published: withProperties("status: Published", "search"),
    idea: withProperties("status: Idea"),
  };
  const timed = ["short", "five", "long"];
  const meetings = ["m", "mw", "mu", "mwp", "mup", "mwu", ...timed];
  const others = (...left) => [...Object.keys(notes), "job"].filter((name) => !left.includes(name));
  await inVault({ ...notes, job: "#work" }, (search) =>
    assertFinds(search, [
      ['"star wars"', ["film"]],
      [String.raw`"they said \"hello\" to each other"`, ["quote"]],
      ["meeting work", ["mw", "mwp", "mwu"]],
      ["meeting OR work", [...meetings, "w", "tagged", "job"]],
      ["meeting work OR meetup personal", ["mw", "mwp", "mwu", "up", "mup"]],
      ["meeting (work OR meetup) personal", ["mwp", "mup"]],
      ["meeting -work", ["m", "mu", "mup", ...timed]],
      ["meeting -work -meetup", ["m", ...timed]],
      ["meeting -(work meetup)", meetings.filter((name) => name !== "mwu")],
      ["meeting [duration:<5]", ["short"]],
      ["meeting [duration:>5]", ["long"]],
      ['meeting [duration:">5"]', ["long"]],
      ["task:(call OR email)", ["todo", "done", "mail"]],
      ["file:.jpg", ["img/Cat.JPG"]],
      ["file:202209", ["20220915", "202209.pdf"]],
      ['path:"Daily notes/2022-07"', ["Daily notes/2022-07-04"]],
      ['content:"happy cat"', ["pet"]],
      ["match-case:HappyCat", ["camel"]],
      ["ignore-case:ikea", ["camel", "lower"]],
      ["tag:#work", ["job"]],
      ["line:(mix flour)", ["cake"]],
      ["-line:(mix flour)", others("cake")],
      ["block:(dog cat)", ["together"]],
      ["section:(dog cat)", ["together", "near"]],
      ["task:call", ["todo", "done"]],
      ["task-todo:call", ["todo"]],
      ["task-done:call", ["done"]],
      ["[aliases]", ["alias", "blank", "emptyText", "emptyList"]],
      ["[aliases:Name]", ["alias"]],
      ["[aliases:null]", ["blank"]],
      ["[status:Draft OR Published]", ["draft", "published"]],
      [String.raw`/\d{4}-\d{2}-\d{2}/`, ["dated", "Daily notes/2022-07-04"]],
      [String.raw`path:/\d{4}-\d{2}-\d{2}/`, ["Daily notes/2022-07-04"]],
      ["embed OR search", ["draft", "published"]],
    ]), { "img/Cat.JPG": "", "202209.pdf": "", ".trash/old.jpg": "", "202209.pem": "" });
});

Deno.test("operators nest, and properties take sub-queries, ranges and dates", async () => {
  const notes = {
    a: withProperties("status: in progress\ndue: 2030-01-31T09:00\ntags: [x, y]\nn: -5\nCost (net): 12", "Café"),
    b: withProperties('status: Done\ndue: "[[2030-02-01]]"\ntags: [x]\nn: "10"\nplace: OR', "cafe\u0301 C++"),
    list: "- one\n  two\n  - three\n- four\n\n> five\n>\n> six\n\n```\n# seven\n```\neight",
    tasks: "\ufeff# Home\r\n- [ ] pay #bills\r\n\t- [/] rent\r\n# Work\r\n> - [x] pay Ann\r\n",
  };
  await inVault(notes, (search) =>
    assertFinds(search, [
      ["*", Object.keys(notes)],
      ["[status:in progress OR done]", ["a", "b"]],
      ["[status:-done]", ["a"]],
      ["[status:/^in [a-z]+$/]", ["a"]],
      ["[tags:x y]", ["a"]],
      ["[tags:(x -y)]", ["b"]],
      ["[place OR nothing]", ["b"]],
      ["[/^cost/:>11.5]", ["a"]],
      ["[cost (net):12]", ["a"]],
      ["[place:OR]", ["b"]],
      ["[n:-5]", ["a"]],
      ["[n:> 9]", ["b"]],
      ["[status:<5]", []],
      ["[due:<=2030-01-31]", ["a"]],
      ["[due:>2030-01-31]", ["b"]],
      ["[due:>=2030-01 <2030-02]", ["a"]],
      ["[due:>2030-01-31T08:59 <2031]", ["a", "b"]],
      ["([n:10] OR tag:y) [tags:x][status:done]", ["b"]],
      ["match-case:[status:done] OR match-case:[status:Done] -tag:y", ["b"]],
      ["match-case:Café", ["a"]],
      ["match-case:(café ignore-case:c)", ["b"]],
      ["match-case:/café/", ["b"]],
      [String.raw`/c\+\+/`, ["b"]],
      ["/^eight$/", ["list"]],
      ["tag:(y OR bills)", ["a", "tasks"]],
      ["tag:/^#bil/", ["tasks"]],
      ["eight OR tag:y", ["a", "list"]],
      ["block:(one two)", ["list"]],
      ["block:(two three) OR block:(one four)", []],
      ["block:(five six)", ["list"]],
      ["section:(one eight)", ["list"]],
      ["line:(one -two)", ["list"]],
      ['task-todo:""', ["tasks"]],
      ["task-todo:rent OR task:x", []],
      ["task-done:rent", ["tasks"]],
      ["task-todo:tag:bills", ["tasks"]],
      ["task-done:tag:bills", []],
      ["section:(work task-done:pay)", ["tasks"]],
      ["section:(work task-todo:pay)", []],
      ["path:.png", ["img/list.png"]],
      ["path:img", []],
      ["file:list -file:.md", ["img/list.png"]],
      ["file:list one", ["list"]],
    ]), { "img/list.png": "" });
});

Deno.test("a task takes in the lines that continue it, and not the items under it", async () => {
  const text = "- [ ] one\n  two\n\tthree\n  - four\n- [x] five\n\n  six\n\n> - [ ] seven\n>   eight\n>\n> nine";
  await inVault({ a: text }, (search) =>
    assertFinds(search, [
      ["task-todo:(one two three) task:(seven eight)", ["a"]],
      ["task:(four OR six OR nine) OR task-done:two OR task:(one five)", []],
    ]));
});

Deno.test("text that only resembles syntax is still text", async () => {
  const notes = {
    "Work/a": "Run f(a, b) in /usr/local/bin, or see [the docs](https://example.com/x) and [[Plan]] at 12:30.",
    "Workshop/b": withProperties("title: Notes (old) - 2\nurl: /a/b/", "file:///home/ann OR nothing"),
  };
  await inVault(notes, async (search, crib) => {
    const first = [
      "f(a, b)",
      "/usr/local/bin",
      "/usr/local/",
      "[the docs](https://example.com/x)",
      "[[Plan]]",
      "12:30",
    ];
    const second = ["[title:Notes (old) - 2]", "[url:/a/b/]", "file:///home/ann", '"OR nothing', "- ann --run"];
    await assertFinds(search, [...first, "path:/Work/", "“see the”", "b) in (usr"].map((query) => [query, ["Work/a"]]));
    await assertFinds(search, second.map((query) => [query, ["Workshop/b"]]));
    const { notice } = await crib.call("search_notes", { query: "status:open AND plan" });
    assert.match(notice, /taken as text: status:open, AND\./);
    assert.equal((await crib.call("search_notes", { query: "https://example.com 12:30" })).notice, undefined);
  });
});

Deno.test("a snippet shows the line that an operator matched", async () => {
  const text = "call me\n- [x] call Ann\n- [ ] call Bo\n- [ ] rest\n\nOn 2030-01-31.";
  await inVault({ a: text }, async (search) => {
    const lines = async (query) => (await search(query)).notes[0].snippets.map(({ line }) => line);
    assert.deepEqual(await lines("task-todo:call"), [3]);
    assert.deepEqual(await lines('task-todo:""'), [3, 4]);
    assert.deepEqual(await lines("line:(call ann)"), [2]);
    assert.deepEqual(await lines(String.raw`/\d{4}-/ -zebra`), [6]);
    assert.deepEqual(await lines(String.raw`/Bo\n.*rest/`), [3]);
  });
});

Deno.test("open projects by due date, and what changed this week, are one call each", async () => {
  const notes = {
    "Note 10": withProperties("status: open\nDue: 2030-03-01\nrank: 10\nowner: [Ann, Bo]"),
    "Note 9": withProperties("status: open\ndue: 2030-01-15\nrank: 9\nmodified: z"),
    someday: withProperties("status: open\ndue:\nrank: -1.5\nmodified: a"),
    closed: withProperties("status: done\ndue: 2020-01-01"),
  };
  await inVault(notes, async (search, crib, s) => {
    const due = await search("[status:open]", { sort: "due", properties: ["owner", "constructor"] });
    assert.deepEqual(due.notes.map(({ path, properties }) => [path, properties]), [
      ["Note 9.md", { due: "2030-01-15" }],
      ["Note 10.md", { due: "2030-03-01", owner: ["Ann", "Bo"] }],
      ["someday.md", { due: null }],
    ]);
    Object.keys(notes).forEach((name, n) => Deno.utimeSync(s.at(`${name}.md`), 0, new Date(2024, 4, 10 + n, 12)));
    const orders = {
      "due desc": ["Note 10", "Note 9", "closed", "someday"],
      "-rank": ["Note 10", "Note 9", "someday", "closed"],
      "name": ["closed", "Note 9", "Note 10", "someday"],
      "modified": ["closed", "someday", "Note 9", "Note 10"],
      "modified asc": ["Note 10", "Note 9", "someday", "closed"],
      "[modified]": ["someday", "Note 9", "Note 10", "closed"],
    };
    for (const [sort, names] of Object.entries(orders)) {
      assert.deepEqual(namesOf(await search("*", { sort })), names, sort);
    }
    assert.deepEqual(namesOf(await search("*", { sort: "name", offset: 1, limit: 1 })), ["Note 9"]);
    const week = await search("modified:>=2024-05-12", { sort: "modified" });
    assert.deepEqual(week.notes.map(({ path, modified }) => [path, modified]), [
      ["closed.md", "2024-05-13T12:00:00"],
      ["someday.md", "2024-05-12T12:00:00"],
    ]);
    assert.match((await crib.call("search_notes", { query: "*", sort: "newest" })).notice, /No result has .*"newest"/);
  });
});

Deno.test("a comparison can count days from today", async () => {
  const day = (offset) => Temporal.Now.plainDateISO().add({ days: offset });
  // The gaps are wide enough for midnight to pass during the test.
  const notes = {
    late: withProperties(`due: ${day(-3)}`),
    soon: withProperties(`due: ${day(3)}`),
    far: withProperties(`due: ${day(40)}`),
  };
  await inVault(notes, async (search, _crib, s) => {
    Deno.utimeSync(s.at("far.md"), 0, new Date(Date.now() - 10 * 86_400_000));
    await assertFinds(search, [
      ["[due:<today]", ["late"]],
      ["[due:>=Today <=today+7d]", ["soon"]],
      ["modified:>=today-7", ["late", "soon"]],
      ["modified: <today-7", ["far"]],
      ["modified:>today-14 <today-7", ["far"]],
    ]);
  });
});

Deno.test("a search that cannot find what was meant says why", async () => {
  await inVault({ a: withProperties("Status: in progress\nempty:") }, async (_search, crib) => {
    const noticeOf = async (query) => (await crib.call("search_notes", { query })).notice;
    assert.equal(await noticeOf("-[statsu:done]"), 'No note has the property "statsu". Did you mean "Status"?');
    assert.match(await noticeOf("[status:progress]"), /must match as a whole/);
    assert.match(await noticeOf("[status!=done]"), /taken as text: \[status!=done\]/);
    for (const query of ["[status:in progress]", "[status:/progress/]", "[empty]", "match-case:[Status]", "zebra"]) {
      assert.equal(await noticeOf(query), undefined, query);
    }
  });
});

Deno.test("an Arabic word is found with and without its article", async () => {
  const notes = {
    bare: "هذا كتاب",
    the: "قرأت الكِتَاب",
    and: "والكتـــاب",
    colours: "الألوان",
    pain: "ألوان",
    him: "له",
    language: "للغة",
  };
  const books = ["bare", "the", "and"];
  await inVault(notes, async (search) => {
    await assertFinds(search, [
      ["كتاب", books],
      ["الكتاب", books],
      ["line:بالكتاب", books],
      ["-كتاب", ["colours", "pain", "him", "language"]],
      ["اللغة", ["language"]],
      ['"كتاب"', ["bare"]],
      ["ألوان", ["colours", "pain"]],
      ["الألوان", ["colours", "pain"]],
      ["الله", []],
    ]);
    assert.deepEqual((await search("كتاب قرأت")).notes[0].snippets, [{ line: 1, text: notes.the }]);
  });
});

Deno.test("a regular expression that would never end is stopped, and the next search works", async () => {
  const run = `${"a".repeat(60)}!`;
  await inVault({ a: withProperties(`key: ${run}`) }, async (search, crib) => {
    for (const query of ["/(a+)+$/", "[key:/(a+)+$/]"]) {
      assert.match(await crib.fails("LIMIT", "search_notes", { query }), /takes too long/);
    }
    await assertFinds(search, [["/(a+)+!/", ["a"]]]);
    assert.match(await crib.fails("INVALID_INPUT", "search_notes", { query: "(a OR b" }), /"\(" is not closed/);
  });
});
