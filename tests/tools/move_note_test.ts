import assert from "node:assert/strict";
import { parseNote, Vault } from "../../runtime/sdk/notes/mod.ts";
import { seeded } from "../support/random.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";
import { snapshot } from "../support/tree.ts";

Deno.test("a link reaches the root's file, else its own folder's, else that with the shortest path", () => {
  const vault = new Vault(["R.md", "a/R.md", "a/N.md", "long/N.md", "long/x/é.md", "a/p.png", "a/v1.2.md"]);
  for (
    const [link, from, target] of [
      ["r", "a/N.md", "R.md"],
      ["N", "long/M.md", "long/N.md"],
      ["N.md", "R.md", "a/N.md"],
      ["./R", "a/N.md", "a/R.md"],
      ["../../R", "a/N.md", undefined],
      ["x/E\u0301", "R.md", "long/x/é.md"],
      ["ng/N", "R.md", undefined],
      ["/N", "R.md", undefined],
      ["p", "R.md", undefined],
      ["v1.2", "R.md", "a/v1.2.md"],
      ["", "a/N.md", "a/N.md"],
    ]
  ) assert.equal(vault.resolve(link, from), target, link);
});

Deno.test("move_note", async (t) => {
  await using s = scratch({ ".obsidian/app.json": "{}" });
  await using crib = await runtimeIn(s, { policy: "cautious", answer: true });
  const fill = (files) => {
    for (const { name } of Deno.readDirSync(s.workspace)) {
      if (name !== ".obsidian") Deno.removeSync(s.at(name), { recursive: true });
    }
    for (const [path, content] of Object.entries(files)) s.write(path, content);
  };
  const move = (from, to) => crib.ok("move_note", { from, to });

  await t.step("every form of link follows, in one change that undoes", async () => {
    const note = (n) =>
      `---\nup: "[[${n}]]" # why\n---\n| a |\n| - |\n| [[${n}\\|a]] |\n\n[[${n} |a]] [[Dir/${n}]] [a](<${n}.md>)\r\n` +
      `[a](./${n}.md "t") [\`a\`](${n}.md#H) [[${n}|\`a\`]] ![[${n}#^b]]\n\n[r]: ${n}.md\n`;
    const own = (n) => `# H\n[[${n}#H]] [[#H]]`;
    const canvas = (n) => `{"nodes":[\n\t{"type":"file", "file":"Dir/${n}.md"},{"type":"text","text":"a\\n[[${n}]]"}]}`;
    fill({ "Dir/N.md": own("N"), "Dir/A.md": note("N"), "c.canvas": canvas("N") });
    const before = snapshot(s.workspace);
    const { to, linksUpdated, unfixed } = await move("N", "Dir/M");
    assert.deepEqual([to, linksUpdated, unfixed], ["Dir/M.md", 13, []]);
    assert.deepEqual(["Dir/M.md", "Dir/A.md", "c.canvas"].map(s.read), [own("M"), note("M"), canvas("M")]);
    await crib.ok("undo_change", {});
    assert.deepEqual(snapshot(s.workspace), before);
  });

  await t.step("code and math are untouched", async () => {
    const text = "    [[N]]\n\n> ```\n> [[N]]\n> ```\n\n````\n```\n[[N]]\n```\n````\n\n$$\n[[N]]\n$$\n\n`[a](N.md)`\n";
    fill({ "N.md": "", "A.md": text });
    await move("N.md", "M.md");
    assert.equal(s.read("A.md"), text);
  });

  await t.step("a name is quoted and encoded for its place, and captures no other link", async () => {
    for (
      const [to, yaml, body] of [
        ["Bob's", "Bob''s", "[[Bob's]] [a](Bob's.md)"],
        ["1) E", "1) E", "[[1) E]] [a](1%29%20E.md)"],
        ["a/B", "a/B", "[[a/B]] [a](a/B.md)"],
        ["C", "C", "[[C]] [a](C.md)"],
      ]
    ) {
      fill({ "N.md": "", "B.md": "", "x/C.md": "", "A.md": "---\nk: '[[N]]'\n---\n[[N]] [a](N.md) [[B]] [[C]]" });
      await move("N", to);
      assert.equal(s.read("A.md"), `---\nk: '[[${yaml}]]'\n---\n${body} [[B]] [[${to === "C" ? "x/C" : "C"}]]`);
    }
  });

  await t.step("folders and attachments move, and relative links lead where they did", async () => {
    fill({ "d/N.md": "[a](../A.md) ![](p%201.png)", "d/p 1.png": "", "A.md": "[[d/N]] ![[p 1.png|9]]" });
    assert.equal((await move("d", "x/y")).filesMoved, 2);
    await move("p 1.png", "q");
    assert.deepEqual(["x/y/N.md", "A.md"].map(s.read), ["[a](../../A.md) ![](../../q.png)", "[[x/y/N]] ![[q.png|9]]"]);
  });

  await t.step("refuses a name that cannot be linked or is taken", async () => {
    fill({ "N.md": "", "d/B.md": "" });
    const before = snapshot(s.workspace);
    for (const to of ["C# tips", "a|b/N", "a^b", "[a]", ".hidden/N"]) {
      assert.match(await crib.fails("INVALID_INPUT", "move_note", { from: "N", to }), /cannot be linked/);
    }
    for (const to of ["d/B", "D/b.md", "d"]) await crib.fails("CONFLICT", "move_note", { from: "N", to });
    await crib.fails("NOT_FOUND", "move_note", { from: "Nothing", to: "M" });
    assert.deepEqual(snapshot(s.workspace), before);
  });

  await t.step("what cannot be read or rewritten is named, and the rest proceeds", async () => {
    fill({
      "N.md": "",
      "Binary.md": new Uint8Array([0, 1, 2, 0, 0]),
      "Invalid.md": '---\np: [1\nup: "[[N]]"\n---\n[[N]]',
      "Legacy.md": new Uint8Array([0xe9, ...new TextEncoder().encode("\n[[N]]")]),
    });
    const { skipped, unfixed } = await move("N", "Я");
    assert.deepEqual(skipped.map(({ path }) => path), ["Binary.md"]);
    assert.deepEqual(unfixed.map(({ path, line }) => `${path}:${line}`), ["Invalid.md:3", "Legacy.md:2"]);
    assert.match(s.read("Invalid.md"), /"\[\[N\]\]"\n---\n\[\[Я\]\]$/);
  });

  await t.step("on generated vaults, every link reaches the file that it reached before", async () => {
    const random = seeded();
    const names = ["N", "B", "Bob's", "1) E", "é Σ", "50%", "v1.2", "!", 'a"b', "a&b"];
    const folder = () => random.list(2, () => `${random.pick(["a", "b", "c d"])}/`).join("");
    const file = (extension) => folder() + random.pick(names) + extension;
    const linkTo = (target, source) => {
      const up = "../".repeat(source.split("/").length - 1) || "./";
      const whole = random.pick([
        target,
        `/${target}`,
        up + target,
        target.split("/").slice(-random.int(1, 2)).join("/"),
      ]);
      const path = random.pick([whole, whole.replace(/\.md$/, ""), whole.toUpperCase(), whole.normalize("NFD")]);
      const encoded = encodeURI(path).replaceAll(")", "%29");
      return random.pick([`[[${path}]]`, `![[${path}#H|x]]`, `[x](${encoded})`, `[x](<${encoded}#H> "t")`]);
    };
    let rewritten = 0;
    for (let round = 0; round < 40; round++) {
      const paths = [...new Set([file(".md"), ...random.list(12, () => file(random.chance(0.8) ? ".md" : ".png"))])];
      const texts = Object.fromEntries(paths.map((path) => {
        const link = () => linkTo(random.pick(paths), path);
        const yaml = `a: ${JSON.stringify(link())}\nb: '${link().replaceAll("'", "''")}'`;
        return [path, `---\n${yaml}\n---\n${random.list(8, link).join(random.pick([" ", "\n", "\n\n", "\r\n\r\n"]))}`];
      }));
      const picked = random.pick(paths);
      const from = random.chance(0.3) ? picked.split("/")[0] : picked;
      const to = from === picked ? file(picked.match(/\.\w+$/)[0]) : `${folder()}new`;
      if (paths.includes(to) || to.startsWith(`${from}/`)) continue;
      fill(texts);
      const why = JSON.stringify({ seed: random.seed, round, from, to });
      const { unfixed, linksUpdated } = await move(from, to);
      assert.deepEqual(unfixed, [], why);
      rewritten += linksUpdated;
      const moved = (path) => `${path}/`.startsWith(`${from}/`) ? to + path.slice(from.length) : path;
      const [before, after] = [new Vault(paths), new Vault(paths.map(moved))];
      for (const path of before.notes) {
        const text = s.read(moved(path));
        assert.equal(parseNote(text).propertiesError, undefined, why);
        const now = after.linksIn(moved(path), text);
        for (const [index, { link, target }] of before.linksIn(path, texts[path]).entries()) {
          if (target) assert.equal(now[index].target, moved(target), `${why} ${path} ${link}`);
          else assert.equal(now[index].link, link, why);
        }
      }
    }
    assert.ok(rewritten > 100);
  });
});
