import assert from "node:assert/strict";
import { Protection } from "../../../runtime/core/files/protection.ts";
import { relativeTo } from "../../../runtime/core/files/relative_path.ts";
import { foldPath, listedNameOf, mayHoldShortName, whyNotPlain } from "../../../runtime/core/files/spelling.ts";
import { isStartupPath, STARTUP_PATHS } from "../../../runtime/core/files/startup_files.ts";
import { pathMatcher, restricting } from "../../../runtime/policy/rule_match.ts";
import { aliasesOf } from "../../../runtime/sandbox/windows_aliases.ts";
import { seeded } from "../../support/random.ts";

const PLATFORMS = ["linux", "darwin", "windows"];
const ROUNDS = 40;

/** From Unicode's CaseFolding.txt: what else folds to these letters. */
const FULL_FOLDS = { ss: ["ß", "ẞ"], st: ["ﬅ", "ﬆ"], fi: ["ﬁ"], s: ["ſ"], k: ["\u212a"], å: ["\u212b"], σ: ["ς"] };
/** From Apple's technical note 1150. */
const SKIPPED_BY_HFS = [
  ..."\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u206a\u206b\u206c\u206d\u206e\u206f\ufeff",
];

const inAnyCase = (random, name) => [...name].map((char) => random.chance() ? char.toUpperCase() : char).join("");
const inAnyForm = (random, name) => name.normalize(random.pick(["NFC", "NFD"]));
const fullyFolded = (random, name) =>
  name.replace(/ss|st|fi|[skåσ]/g, (letters) => random.chance() ? random.pick(FULL_FOLDS[letters]) : letters);
const withSkipped = (marks) => (random, name) =>
  ["", ...name].map((char) => random.chance(0.15) ? char + random.pick(marks) : char).join("");
const withEnding = (endings) => (random, name) => name + random.pick(["", ...endings]);

/** What the disks of each platform take for the same name. On Linux those are ext4 with casefold, and FAT. */
const RESPELLINGS = {
  linux: [fullyFolded, inAnyCase, inAnyForm, withSkipped(["\u00ad", "\u200b", "\ufe0f"]), withEnding([".", "..."])],
  darwin: [fullyFolded, inAnyCase, inAnyForm, withSkipped(SKIPPED_BY_HFS)],
  windows: [inAnyCase, withEnding([".", " ", ". .", "::$DATA", ":stream", "::$INDEX_ALLOCATION", ".:s:$DATA"])],
};

function* spellingsOf(paths, platform) {
  const random = seeded();
  const respell = (name) =>
    RESPELLINGS[platform].reduce((text, change) => random.chance(0.6) ? change(random, text) : text, name);
  for (const path of paths) {
    for (let round = 0; round < ROUNDS; round++) {
      const spelling = path.split("/").map(respell).join("/");
      yield { path, spelling, why: `${JSON.stringify(spelling)} for ${path}, seed ${random.seed}` };
    }
  }
}

const NO_RULES = { protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] };
const RULES = {
  protect: ["kåss/**", "*.sqlite", "λόγος"],
  unprotect: ["test.key"],
  pinned: ["finances"],
  hidden: ["state/toolcrib"],
  readOnly: ["tools", "café/policy.yaml"],
  denied: ["dist/**"],
};
const EXPECTED = {
  hidden: [".env", "a/.ssh/known", "id_rsa", "b.key", ".aws/credentials", "kåss/a", "a/b.sqlite", "λόγος"]
    .concat("a/finances/b", "state/toolcrib/log", ".obsidian/app.json", "main.tfstate"),
  readOnly: [".git/hooks/pre-commit", "a/toolcrib.lock", "tools/a.ts", "café/policy.yaml", ".toolcrib/a"],
  open: ["notes/kiss.md", "src/tools/a.ts", "café/menu.md", "first"],
};

for (const platform of PLATFORMS) {
  Deno.test(`${platform}: every spelling of a path is as protected as the path, and no more`, () => {
    const protection = new Protection(RULES, platform);
    for (const [expected, paths] of Object.entries(EXPECTED)) {
      for (const { spelling, why } of spellingsOf(paths, platform)) {
        assert.equal(protection.restrictionOn(spelling) ?? "open", expected, why);
      }
    }
    for (const { path, spelling, why } of spellingsOf(["dist/a.js", "src/a.js"], platform)) {
      assert.equal(protection.deniesChanging(spelling), path === "dist/a.js", why);
    }
  });

  Deno.test(`${platform}: every spelling of a startup file is one`, () => {
    for (const { path, spelling, why } of spellingsOf([...STARTUP_PATHS, ".vscode/notes.json"], platform)) {
      assert.equal(isStartupPath(foldPath(spelling, platform)), STARTUP_PATHS.includes(path), why);
    }
  });

  Deno.test(`${platform}: no spelling gets round a rule that restricts, and none gains from one that approves`, () => {
    const cases = { "secrets/**": "secrets/a.md", "*.sqlite": "a/first.sqlite", "résumé?.md": "résumés.md" };
    for (const [pattern, path] of Object.entries(cases)) {
      const [onChanges, onArgument] = [pathMatcher(pattern, true, platform), restricting(pattern, platform)];
      for (const { path: original, spelling, why } of spellingsOf([path, "public/kiss.md"], platform)) {
        const isMeant = original === path;
        assert.equal(onChanges(spelling), isMeant, why);
        assert.equal(onArgument(spelling, { command: false, address: false }), isMeant, why);
      }
    }
    const approves = pathMatcher("tasks/list.md", false, platform);
    for (const { path, spelling, why } of spellingsOf(["tasks/list.md"], platform)) {
      assert.equal(approves(spelling), spelling === path, why);
    }
  });

  Deno.test(`${platform}: a spelling has its path's folded form, and is found in a listing`, () => {
    for (const { path, spelling, why } of spellingsOf(["kiss", "first.md", "åσa", "café"], platform)) {
      const folded = foldPath(spelling, platform);
      assert.equal(folded, path, why);
      assert.equal(listedNameOf(spelling, ["other", path], platform), path, why);
    }
  });
}

Deno.test("folding is stable for every character that has a case", () => {
  for (let code = 0; code < 0x1f000; code++) {
    const char = String.fromCodePoint(code);
    if (!/\p{Cased}/u.test(char)) continue;
    const folded = foldPath(char);
    for (const other of [folded, char.toUpperCase(), char.toLowerCase()]) assert.equal(foldPath(other), folded, char);
  }
});

Deno.test("folding keeps the steps of a path", () => {
  for (const platform of PLATFORMS) {
    for (const path of ["../a", "a/.../b", "\u200c", "a/.\u200c./b", "a/:b"]) {
      assert.equal(foldPath(path, platform), path);
    }
  }
});

Deno.test("folding lifts no protection, and a wildcard does not grow", () => {
  const protection = new Protection({ ...NO_RULES, protect: ["stra?e", "*.", "*\u200b*"], unprotect: ["test.key"] });
  for (const path of ["teſt.key", ".env.example.", "straße", "a.", "a\u200bb"]) {
    assert.equal(protection.restrictionOn(path), "hidden", path);
  }
  for (const path of ["test.key", ".env.example", "a"]) assert.equal(protection.restrictionOn(path), undefined, path);
});

Deno.test("Windows refuses what is no plain path there, and the others take it as a name", () => {
  const random = seeded();
  const names = {
    stream: ["a:b", "ab.txt::$DATA"],
    dropped: ["x.", "x ", "..."],
    device: ["aux.c", "NUL", "con .txt", "Com1.tar.gz", "lpt³", "CONIN$"],
    "cannot hold": ["a?", "a*b", "<a>", 'a"', "a|b", "a\n"],
  };
  for (const [cause, list] of Object.entries(names)) {
    for (const name of list) {
      const path = [random.pick(["docs", "C:\\work", "."]), name, ...random.list(2, () => "a")].join(
        random.pick("/\\"),
      );
      assert.match(whyNotPlain(path, "windows"), new RegExp(cause), path);
      for (const platform of ["linux", "darwin"]) {
        assert.equal(whyNotPlain(path, platform), undefined);
        assert.equal(new Protection(RULES, platform).restrictionOn(name), undefined);
      }
    }
  }
  for (const path of ["\\\\?\\C:\\work\\.git", "//./pipe/a", "\\??\\C:\\a", "//?/UNC/host/share"]) {
    assert.match(whyNotPlain(path, "windows"), /device path/);
  }
  for (const path of ["C:.env", "c:", "D:..\\a"]) assert.match(whyNotPlain(path, "windows"), /current folder/);
  for (const path of ["C:\\work\\a.md", "../a", ".", "auxiliary.c", "com10", "a.nul", "\\\\host\\share\\a", " a"]) {
    assert.equal(whyNotPlain(path, "windows"), undefined, path);
  }
});

Deno.test("a rule knows a Windows path in an argument that is only text", () => {
  const matches = (value) => restricting("secrets/**", "windows")(value, { command: false, address: false });
  for (const value of ["C:secrets\\a", "\\\\?\\C:\\work\\secrets\\a", "c:\\work\\SECRETS.\\a"]) {
    assert.ok(matches(value));
  }
  assert.ok(!matches("C:public\\a"));
});

Deno.test("a drive's letter has no case, and a backslash separates only on Windows", () => {
  assert.equal(relativeTo("C:\\work", "c:/work\\a\\..\\b", "windows"), "b");
  assert.equal(relativeTo("C:\\work", "D:\\work\\b", "windows"), undefined);
  assert.equal(relativeTo("C:\\work", "a\\..\\..\\b", "windows"), undefined);
  assert.equal(relativeTo("/work", "c:\\..\\b", "linux"), "c:\\..\\b");
});

Deno.test("a short name is looked up, and stands for nothing in a listing", () => {
  for (const name of ["GIT~1", "toolcr~1.yam", "ENV~1.", "TO3F2A~1.LOC", "GIT_~Q2A", "_GIT0~R4"]) {
    assert.ok(mayHoldShortName(`a/${name}/b`) && mayHoldShortName(name), name);
    assert.equal(listedNameOf(name, [".git", ".env", "toolcrib.yaml"]), undefined);
    assert.equal(listedNameOf(name, [".git", name]), name);
  }
  for (const name of ["notes.md~", "~", "a long name~1.md", ".git"]) assert.ok(!mayHoldShortName(name), name);
});

Deno.test("on Windows, every mix of short names and streams in a protected path lies under a denied one", () => {
  const random = seeded();
  const short = { "my folder": "MYFOLD~1", ".env": "ENV~1" };
  const path = "C:/work/my folder/sub/.env";
  const denied = [path, ...aliasesOf([path, "D:/elsewhere"], ["C:\\work"], (place) => short[place.split("/").at(-1)])];
  const isDenied = (spelling) => denied.some((one) => `${spelling}/`.startsWith(`${one}/`));
  const respell = (name) =>
    random.pick([name, short[name] ?? name]) + random.pick(["", "", "::$DATA", "::$INDEX_ALLOCATION"]);
  for (let round = 0; round < ROUNDS; round++) {
    const spelling = ["C:/work", ...["my folder", "sub", ".env"].map(respell)].join("/");
    assert.ok(isDenied(spelling), `${spelling}, seed ${random.seed}`);
  }
  assert.ok(!isDenied("C:/work/my folder/sub/a.md") && denied.every((one) => one.startsWith("C:/work/")));
});
