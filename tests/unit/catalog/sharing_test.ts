import assert from "node:assert/strict";
import { declaredImports, spelledOut } from "../../../runtime/catalog/sharing/imports.ts";
import { lockText, parseLock, readLock } from "../../../runtime/catalog/sharing/lock_file.ts";
import { defaultSourceName, isInnerPath, parseAddress } from "../../../runtime/catalog/sharing/origin.ts";
import { mergedPins } from "../../../runtime/sandbox/package_pins.ts";
import { seeded } from "../../support/random.ts";
import { scratch } from "../../support/scratch.ts";

const parse = (text) => parseAddress(text, (path) => `/here/${path}`);
const PINS = { specifiers: { "npm:ms@2": "2.1.3" }, npm: { "ms@2.1.3": { integrity: "sha512-AA==" } } };
const LOCK = {
  version: 1,
  sources: {
    kit: {
      from: { git: "https://example.com/kit.git", ref: "main", commit: "a".repeat(40) },
      tools: { rates: { file: "tools/é.ts", classification: "EXTERNAL", permissions: { net: ["a.example"] } } },
      skip: ["old"],
      imports: { ms: "npm:ms@2" },
      files: { "tools/é.ts": "b".repeat(64), "tools/_a.ts": "c".repeat(64) },
      packages: { "tools/é.ts": PINS },
    },
  },
  packages: { "tools/mine.ts": PINS },
};

Deno.test("a source is read as people write it, and gets a name", () => {
  const cases = [
    ["kit/Größe.ts", { local: "/here/kit/Größe.ts" }, "grosse"],
    ["my kit.git#v1:tool", { git: "file:///here/my%20kit.git", ref: "v1", path: "tool" }, "my-kit"],
    ["github:a/b#v1.0", { git: "https://github.com/a/b", ref: "v1.0" }, "b"],
    ["git+ssh://git@example.com/kit.git#:./src/", { git: "ssh://git@example.com/kit.git", path: "src" }, "kit"],
    ["git@example.com:a/kit.git#x/y:a.ts", { git: "git@example.com:a/kit.git", ref: "x/y", path: "a.ts" }, "a"],
    ["npm:@a/kit@^1.2/dist/index.js", { npm: "@a/kit@^1.2", path: "dist/index.js" }, "kit"],
  ];
  for (const [text, address, name] of cases) {
    assert.deepEqual([parse(text), defaultSourceName(address)], [address, name]);
  }
  const refused = ["", "ext::sh -c x", "jsr:@a/b", "npm:-x", "npm:a/../b", "ssh://-oX/a", "file:///a#--upload-pack=x"];
  for (const text of refused) assert.throws(() => parse(text), /Give a file or folder/, text);
  assert.throws(() => parse("https://me:swordfish@example.com/a?b"), ({ message }) => !message.includes("swordfish"));
});

Deno.test("a lock file reads the same however it was saved, and is always written as the same text", async () => {
  await using s = scratch();
  const random = seeded();
  const shuffled = (_key, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(() => random.next() - 0.5)) : value;
  const text = lockText(parseLock(JSON.stringify(LOCK)));
  assert.deepEqual(JSON.parse(text), LOCK);
  for (let i = 0; i < 20; i++) assert.equal(lockText(parseLock(JSON.stringify(LOCK, shuffled))), text);
  const utf16 = new Uint8Array(Uint16Array.from(`\ufeff${text}`, (char) => char.charCodeAt(0)).buffer);
  for (const saved of [`\ufeff${text.replaceAll("\n", "\r\n")}`, utf16]) {
    assert.equal(lockText(readLock(s.write("toolcrib.lock", saved))), text);
  }
});

Deno.test("a damaged lock file is refused with its cause, or holds only paths and addresses that are safe", () => {
  const damaged = (edit) => {
    const lock = structuredClone(LOCK);
    edit(lock, lock.sources.kit);
    return () => parseLock(JSON.stringify(lock));
  };
  assert.throws(damaged((lock) => lock.version = 2), /Upgrade toolcrib/);
  assert.throws(damaged((_, kit) => kit.form = {}), /Did you mean "from"/);
  assert.throws(damaged((_, kit) => kit.files["../a.ts"] = "b".repeat(64)), /cannot have the key "..\/a.ts"/);
  assert.throws(damaged((_, kit) => kit.from.git = "https://me:x@example.com/a"), /from.git must be a git URL with no/);
  assert.throws(damaged((_, kit) => kit.imports.ms = 'npm:ms"; evil()'), /imports.ms must be a package/);

  const random = seeded();
  const pieces = JSON.stringify(LOCK).split(/("[^"]*")/);
  const odd = ["null", "[]", "{}", "7", '""', '"../x.ts"', '"/x.ts"', '"--x"', '"__proto__"', '".git/x.ts"'];
  for (let i = 0; i < 1000; i++) {
    const text = pieces.with(2 * random.int(0, (pieces.length - 3) / 2) + 1, random.pick(odd)).join("");
    try {
      for (const { files, from } of Object.values(parseLock(text).sources)) {
        assert.ok(Object.keys(files).every(isInnerPath) && !Object.values(from).includes("--x"));
      }
    } catch (error) {
      assert.match(error.message, /^(?!.*(Cannot read|not iterable|not a function)).* Restore it/s, text);
    }
  }
});

Deno.test("bare imports stand for what package.json and deno.json declare, and other text stays", async () => {
  const dependencies = { a: "^1 || ^2.1", b: ">= 3", c: "npm:d@1", e: "workspace:*", f: "me/f", zod: "^4", ai: "5" };
  await using s = scratch({
    "package.json": `\ufeff${JSON.stringify({ dependencies })}`,
    "deno.jsonc": '// Imports.\n{ "imports": { "@std/g": "jsr:@std/g@^1", "h": "./h.ts", }, }',
  });
  const imports = await declaredImports([s.workspace]);
  assert.deepEqual(imports, { a: "npm:a@^2.1", b: "npm:b@*", c: "npm:d@1", "@std/g": "jsr:@std/g@^1" });
  assert.equal(
    spelledOut(`import x from'a/x.js'; await import( "@std/g"); import "ab"; f("a");`, "a.ts", imports, () => false)
      .text,
    `import x from'npm:a@^2.1/x.js'; await import( "jsr:@std/g@^1"); import "ab"; f("a");`,
  );
});

Deno.test("a relative import gets the whole name of the file that it stands for", () => {
  const files = ["lib/a.ts", "lib/b.js", "lib/b.ts", "tools/c/index.ts"];
  const importing = (...paths) => paths.map((path) => `import "${path}";`).join("");
  const given = importing("../lib/a", "../lib/a.js", "../lib/b.js", "./c/", "./missing");
  const { text, helpers } = spelledOut(given, "tools/x.ts", {}, (path) => files.includes(path));
  assert.equal(text, importing("../lib/a.ts", "../lib/a.ts", "../lib/b.js", "./c/index.ts", "./missing"));
  assert.deepEqual([...new Set(helpers)], ["lib/a.ts", "lib/b.js", "tools/c/index.ts"]);
});

Deno.test("merged pins keep each package on the dependencies that it was pinned with", () => {
  const pins = (name, version) => ({
    specifiers: { [`npm:ms@${version}`]: version },
    npm: { [`${name}@1.0.0`]: { dependencies: ["ms"] }, [`ms@${version}`]: {} },
    jsr: { [`@x/${name}@1.0.0`]: { dependencies: ["npm:ms"] } },
  });
  const { npm, jsr } = mergedPins([pins("a", "1.0.0"), pins("b", "2.0.0")]);
  assert.deepEqual([npm["a@1.0.0"].dependencies, npm["b@1.0.0"].dependencies], [["ms@1.0.0"], ["ms@2.0.0"]]);
  assert.deepEqual(jsr["@x/a@1.0.0"].dependencies, ["npm:ms@1.0.0"]);
});
