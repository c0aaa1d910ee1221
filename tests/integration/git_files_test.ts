// toolcrib reads git's files without running git, so these tests compare what it makes of them with what git does.
import assert from "node:assert/strict";
import { digestOfBytes, hasDigest } from "../../runtime/changes/digest.ts";
import { isHarmless, mergeConfig, parseConfig } from "../../runtime/changes/git/config_file.ts";
import { GitIndex } from "../../runtime/changes/git/index_file.ts";
import { Draft } from "../../runtime/core/files/draft.ts";
import { sha256 } from "../../runtime/core/sha256.ts";
import { gitIn } from "../support/git.ts";
import { needs } from "../support/programs.ts";
import { seeded } from "../support/random.ts";
import { run, scratch } from "../support/scratch.ts";

for (const format of ["sha1", "sha256"]) {
  for (const version of [2, 4]) {
    Deno.test(`git reads a marked index of version ${version} with ${format}`, needs("git"), async () => {
      const random = seeded();
      const names = Array.from({ length: 40 }, (_, i) => `${random.pick(["", "a/", "a/é/"])}${"n".repeat(i + 1)}`);
      await using s = scratch(Object.fromEntries(names.map((name) => [name, name])));
      const git = gitIn(s.workspace);
      await git(`init -q --object-format=${format} && git config index.threads 2 && git add . && git commit -qm one`);
      await git(`update-index --index-version ${version}`);
      const read = () => Deno.readFileSync(s.at(".git/index"));
      const original = read();
      const index = GitIndex.parse(original);
      const chosen = names.filter(() => random.chance());
      const marksFor = (index, isSet) => new Map(chosen.flatMap((name) => index.at(name)).map((one) => [one, isSet]));

      s.write(".git/index", index.withMarks(marksFor(index, true), 0));
      const skipped = (await git("fsck && git ls-files -tz")).split("\0").filter((line) => line.startsWith("S "));
      assert.deepEqual(skipped.map((line) => line.slice(2)).sort(), chosen.toSorted());
      assert.equal(digestOfBytes(read()).digest, digestOfBytes(original).digest);

      const marked = GitIndex.parse(read());
      s.write(".git/index", marked.withMarks(marksFor(marked, false), 0));
      assert.doesNotMatch(await git("fsck && git ls-files -t"), /^S/m);
      assert.equal(await git("status --short"), "");
    });
  }
}

Deno.test("an index keeps its digest when it is refreshed, and not when it says more", needs("git"), async () => {
  await using s = scratch({ "a.txt": "a", "b.txt": "b" });
  const git = gitIn(s.workspace);
  await git("init -q && git add . && git commit -qm one");
  const digest = () => digestOfBytes(Deno.readFileSync(s.at(".git/index")));
  const first = digest();
  Deno.utimeSync(s.at("a.txt"), 1000, 1000);
  await git("status");
  assert.notEqual(digest().hash, first.hash);
  assert.equal(digest().digest, first.digest);
  const seen = new Set([first.digest]);
  for (const option of ["--chmod=+x", "--assume-unchanged", "--skip-worktree", "--force-remove"]) {
    await git(`update-index ${option} a.txt`);
    assert.ok(!seen.has(digest().digest), option);
    seen.add(digest().digest);
  }
});

const PIECES = [
  ...[
    "[core]",
    "[user]",
    '[remote "a.B"]',
    '[remote "q\\"x"]',
    "[Branch.Main]",
    "[core",
    "\n",
    "\n",
    "\n",
    "\r\n",
    "\r",
  ],
  ...["\nname = ", "\nhooksPath=", "\n\turl = ", "\nbare", "x", " ", "\t", '"', '"a b"', "\\\n", "\\\r\n", "\\"],
  ...["\\n", "\\\\", "#", ";", "=", "ext::"],
];

Deno.test("git finds the same settings in any config that toolcrib reads or merges", needs("git"), async () => {
  await using s = scratch();
  const random = seeded();
  const listed = (settings) => settings.map(({ name, value }) => value === undefined ? name : `${name}\n${value}`);
  const byGit = async (text) => {
    const { code, stdout } = await run("git", ["config", "--list", "-z", "--file", s.write("config", text)]);
    assert.equal(code, 0, JSON.stringify(text));
    // Versions of git differ in whether a tab within a value becomes a space.
    return stdout.split("\0").slice(0, -1).map((line) => line.replace(/[\t\r]/g, " "));
  };
  const texts = Array.from({ length: 400 }, () => `[core]${random.list(14, () => random.pick(PIECES)).join("")}`)
    .filter((text) => parseConfig(text)?.length);
  assert.ok(texts.length > 40);
  for (const [i, text] of texts.entries()) {
    const merged = mergeConfig(text, texts.at(i - 1), isHarmless)?.text;
    for (const one of [text, merged ?? text]) {
      const ours = listed(parseConfig(one)).map((line) => line.replace(/[\t\r]/g, " "));
      assert.deepEqual(ours, await byGit(one), JSON.stringify(one));
    }
    const harmful = (one) => listed(parseConfig(one).filter((setting) => !isHarmless(setting)));
    assert.deepEqual(harmful(merged ?? text), harmful(text), JSON.stringify([text, merged]));
  }
});

Deno.test("a folder with an index still has the digest that older journals hold", needs("git"), async () => {
  await using s = scratch({ "a.txt": "a" });
  await gitIn(s.workspace)("init -q && git add . && mkdir copy && cp .git/index copy");
  const digest = `folder ${sha256(JSON.stringify([["index", sha256(Deno.readFileSync(s.at("copy/index")))]]))}`;
  assert.ok(await hasDigest(new Draft(s.workspace), "copy", digest));
  s.write("copy/index", "other");
  assert.ok(!await hasDigest(new Draft(s.workspace), "copy", digest));
});
