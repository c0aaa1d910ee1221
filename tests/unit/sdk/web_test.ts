import assert from "node:assert/strict";
import { htmlToMarkdown } from "../../../runtime/sdk/web/mod.ts";
import { seeded } from "../../support/random.ts";

const pageOf = (html, options = { article: true }) => htmlToMarkdown(html, "https://example.com/a/", options);
const markdownOf = async (html) => (await pageOf(html)).markdown;
const prose = (topic, count = 4) =>
  `<p>This paragraph is about ${topic}, and goes on, as paragraphs do, for long enough to count as part of a text.</p>`
    .repeat(count);

Deno.test("a streamed page gives what a browser ends up with, and other hidden parts stay out", async () => {
  const arrives = (html, id = "0") => `<div hidden id="S:${id}">${html}</div><script>$RC("B:${id}","S:${id}")</script>`;
  assert.equal(
    await markdownOf(`<template id="B:0"></template><p>Loading</p>${arrives("<p>The article</p>")}`),
    "The article",
  );

  const waits = (id, fallback) => `<!--$?--><template id="B:${id}"></template>${fallback}<!--/$-->`;
  const page = `<p>Before</p>${waits(0, `<!--$-->Loading<!--/$--> more`)}<p>After</p><div hidden>Secret</div>` +
    arrives(`<p>One</p><template id="P:2"></template>${waits(1, "Wait")}`) + arrives("<p>Three</p>", 1) +
    '<div hidden id="S:2"><p>Two</p></div><script>$RS("S:2","P:2");$RC("B:9","S:9")</script>' +
    '<p hidden="until-found">Folded</p>';
  assert.deepEqual((await markdownOf(page)).split("\n\n"), ["Before", "One", "Two", "Three", "After", "Folded"]);
});

Deno.test("raised, lowered and struck text is marked, and a formula comes once", async () => {
  const mathml = "<msup><mi>r</mi><mn>2</mn></msup>";
  const annotated = `<semantics>${mathml}<annotation encoding="application/x-tex">r^2</annotation></semantics>`;
  const cases = {
    "10<sup>3</sup> litres of H<sub>2</sub>O": "10<sup>3</sup> litres of H<sub>2</sub>O",
    'So<sup><a href="#n">1</a></sup>': "So[1](https://example.com/a/#n)",
    "Two<svg> <path/> </svg> words<span hidden>x </span> apart": "Two words apart",
    "Now <del>40</del> 25 euros": "Now ~~40~~ 25 euros",
    [`Is <span class="katex"><math>${annotated}</math><span aria-hidden="true">r2</span></span> so`]: "Is $r^2$ so",
    '<span class="mwe-math-element"><math display="block" alttext="a_1*b"></math><img alt="a_1*b"></span>': "$$a_1*b$$",
    '<script type="math/tex">x_1</script>': "$x_1$",
    [`<math><mfrac>${mathml}<mn>3</mn></mfrac></math>`]: "$\\frac{r^{2}}{3}$",
    "<math><munderover><mo>∑</mo><mn>1</mn><mi>n</mi></munderover></math>": "$∑_{1}^{n}$",
    "<p>So <mjx-container>\n<math><mi>k</mi></math>\n</mjx-container> heads": "So $k$ heads",
  };
  for (const [html, markdown] of Object.entries(cases)) assert.equal(await markdownOf(html), markdown);
});

Deno.test("code has the lines that a browser shows", async () => {
  const lines = "cd site\n  make";
  for (
    const html of [
      "<code>cd site<br>  make</code>",
      `<span></span><code>${lines}\n</code><button>Copy</button>`,
      "<code><div>cd site</div><div>  <b>make</b></div></code>",
      "<div>cd site<br></div><div>  make\n</div>",
    ]
  ) assert.equal(await markdownOf(`<pre>${html}</pre>`), `\`\`\`\n${lines}\n\`\`\``, html);
  assert.equal(await markdownOf('<pre><code class="language-md">```</code></pre>'), "````md\n```\n````");
});

Deno.test("around merged cells, each value stays in its column", async () => {
  const table = `<table><caption>Stock</caption><tr><th>Shelf<th>Item<th>Count
    <tr><td rowspan="2">Top<td>Nuts<td>5<tr><td>Bolts<td>8<tr><td colspan="2">All<td>13<td>Extra</table>`;
  assert.deepEqual((await markdownOf(table)).split("\n"), [
    ...["Stock", "", "| Shelf | Item | Count |  |", "| --- | --- | --- | --- |"],
    ...["| Top | Nuts | 5 |", "| Top | Bolts | 8 |", "| All |  | 13 | Extra |"],
  ]);

  const random = seeded();
  for (let i = 0; i < 100; i++) {
    const [width, height] = [random.int(1, 5), random.int(1, 5)];
    const taken = Array.from({ length: height }, () => Array(width));
    const placed = [];
    const rows = taken.map((row, y) => {
      let cells = "";
      for (let x = 0; x < width; x++) {
        if (row[x]) continue;
        const [across, down] = [x + 1 < width && !row[x + 1] ? random.int(1, 2) : 1, random.int(1, height - y)];
        for (const below of taken.slice(y, y + down)) below.fill(true, x, x + across);
        placed.push([x, y]);
        cells += `<td colspan=${across} rowspan=${down}>x${x}y${y}`;
      }
      return `<tr>${cells}`;
    });
    const grid = (await markdownOf(`<table>${rows.join("")}</table>`)).split("\n").toSpliced(1, 1);
    for (const [x, y] of placed) {
      assert.equal(grid[y].split("|")[x + 1].trim(), `x${x}y${y}`, `seed ${random.seed}: ${rows.join("")}`);
    }
  }
  const huge = await markdownOf(`<table>${"<tr><td colspan=1000 rowspan=0>a".repeat(300)}</table>`);
  assert.ok(huge.length < 50_000);
});

Deno.test("a table opens with its header, an empty one is left out, and a heading is one line", async () => {
  const table = '<table><tr><td><td><tr><td colspan=2><img src="l.png" alt="Logo"><tr><th>Founded<td>1998</table>';
  assert.equal(
    await markdownOf(`<br><h2>Two<br>lines</h2><table><tr><td></table>${table}`),
    "## Two lines\n\n| ![Logo](https://example.com/a/l.png) |  |\n| --- | --- |\n| Founded | 1998 |",
  );
});

Deno.test("a cell keeps its box, its icon's label and its line of code", async () => {
  const row = '<td><input type=checkbox checked><td><svg aria-label="No"></svg><td><pre>a | b\n</pre>';
  assert.equal(
    (await markdownOf(`<table><tr><th>A<th>B<th>C<tr>${row}</table>`)).split("\n")[2],
    "| ☑ | No | `a \\| b` |",
  );
  assert.match(await markdownOf("<table><tr><th>A<tr><td><pre>a\n  b</pre></table>"), /^```\na\n {2}b\n```/m);
  assert.match(await markdownOf("<ul><li><input type=checkbox disabled> open</ul>"), /^- +☐ open$/);
});

Deno.test("the article comes whole, without what stands around it", async () => {
  const links = (name) => `<ul>${`<li><a href="/x">${name}</a>`.repeat(20)}</ul>`;
  const html = `<header>Logo</header><div class="top"><h1>Title</h1></div><div><div class="story">${prose("bees", 8)}
    <div class="share widget">${links("Source")}</div><div class="sidebar"><pre>make</pre></div>
    <table class="related"><tr><th>Hive<tr><td><a href="h">One</a></table></div>
    <div class="promo">${links("Advert")}</div></div><footer>${prose("cookies", 1)}</footer>`;
  const { markdown, leftOut } = await pageOf(html);
  assert.match(markdown, /^# Title\n\nThis paragraph is about bees[^]*\[Source\][^]*```\nmake\n```[^]*\| \[One\]/);
  assert.doesNotMatch(markdown, /Logo|Advert|cookies/);
  assert.ok(leftOut > 200);
  assert.match((await pageOf(html, {})).markdown, /Logo[^]*Advert[^]*cookies/);
});

Deno.test("a page with no single article keeps all of its content", async () => {
  const post = (topic, count) =>
    `<div class="thread"><article><div class="post">${prose(topic, count)}</div></article></div>`;
  assert.match(
    await markdownOf(post("asking", 8) + `<div class="comments">${post("answering", 6)}</div>`),
    /asking[^]*answering/,
  );
  assert.match(
    await markdownOf(`<div><div>${prose("use", 9)}</div></div><div class="extra"><pre>run</pre></div>`),
    /use[^]*run/,
  );
  assert.equal(
    await markdownOf("<header>Shop</header><p>Closed.</p><footer>Call us</footer>"),
    "Shop\n\nClosed.\n\nCall us",
  );
  assert.equal(await markdownOf('<div>Menu</div><main><a href="b">B</a></main>'), "[B](https://example.com/a/b)");
});
