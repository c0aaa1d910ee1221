import assert from "node:assert/strict";
import { MOCK_IMPORTS, registry } from "../../support/registry.ts";
import { plainTool } from "../../support/running.ts";
import { scratch } from "../../support/scratch.ts";
import { checkout, editLock, lockOf, repository, user } from "../../support/sources.ts";

const TOOLS = ["mine", "indirect", "theirs"];
const BOTH = `${MOCK_IMPORTS}\n${plainTool("() => shout(pad('with'))")}`;

Deno.test("every checkout gets the pinned packages, of an added tool and of the project's own", async () => {
  await using s = scratch({
    "tools/mine.ts": BOTH,
    "tools/indirect.ts": `import { text } from "../src/text.ts";\n${plainTool("() => text")}`,
    "src/text.ts": `${MOCK_IMPORTS} export const text = shout(pad("with"));`,
  });
  await using mock = await registry(s);
  const me = user(s, { env: mock.env });
  await me.ok("trust");
  const { url } = await repository(s, { "theirs.ts": BOTH });
  assert.match(await me.ok("add", url, "--yes"), /Packages: jsr:@std\/shout@1.0.0, npm:@mock\/pad@1.0.0\n/);
  assert.match(
    await me.ok("update", "--yes"),
    /Your own tools: tools\/indirect.ts, tools\/mine.ts[^]*\+ npm:@mock\/pad@1.0.0/,
  );
  assert.ok(!s.read("toolcrib.lock").includes("127.0.0.1"));

  await mock.publish("1.1.0");
  await mock.forget();
  const other = user(s, { env: mock.env, name: "second", workspace: await checkout(s) });
  await other.ok("trust");
  for (const tool of TOOLS) assert.equal(await other.call(tool), "with npm 1.0.0 jsr 1.0.0");

  await mock.publish("1.2.0");
  assert.match(await me.fails(3, "update"), /Grants: no change[^]*- npm:@mock\/pad@1.0.0\n +\+ npm:@mock\/pad@1.2.0/);
  assert.equal(await me.call("mine"), "with npm 1.0.0 jsr 1.0.0");
  await me.ok("update", "--yes");
  Deno.copyFileSync(s.at("toolcrib.lock"), `${s.root}/checkout/toolcrib.lock`);
  for (const tool of TOOLS) assert.equal(await other.call(tool), "with npm 1.2.0 jsr 1.2.0");
  assert.ok(!s.exists("../installed"));
});

Deno.test("a tampered package is refused, and so is one that the lock file does not pin", async () => {
  await using s = scratch();
  await using mock = await registry(s);
  const me = user(s, { env: mock.env });
  await me.ok("add", (await repository(s, { "theirs.ts": BOTH })).url, "--yes");
  const sound = s.read("toolcrib.lock");
  const pinsIn = (lock) => lock.sources.kit.packages["theirs.ts"];
  assert.equal(await me.call("theirs"), "with npm 1.0.0 jsr 1.0.0");

  editLock(s, (lock) => pinsIn(lock).npm["@mock/pad@1.0.0"].integrity = "sha512-AAAA");
  assert.match(await me.call("theirs"), /npm:@mock\/pad@1.0.0 is not the package that is pinned/);
  editLock(s, (lock) => delete lock.sources.kit.packages);
  assert.match(await me.call("theirs"), /It imports .*, which toolcrib.lock does not pin/);
  s.write("toolcrib.lock", sound);
  editLock(s, (lock) => pinsIn(lock).jsr["@std/shout@1.0.0"].integrity = "0".repeat(64));
  assert.match(await me.call("theirs"), /Integrity check failed/);
  s.write("toolcrib.lock", sound);

  const listing = mock.files.get("/@mock/pad");
  await mock.publish("1.0.0", "// Another tarball.");
  await mock.forget();
  assert.match(await me.call("theirs"), /is not the package that is pinned/);
  assert.match(await me.ok("update", "--dry-run"), /! npm:@mock\/pad@1.0.0 has other bytes under the same version/);
  mock.files.set("/@mock/pad", listing);
  await mock.forget();
  assert.match(await me.call("theirs"), /checksum did not match/);
});

Deno.test("an npm package is added with the dependencies that it imports by name, and runs no install script", async () => {
  await using s = scratch();
  await using mock = await registry(s);
  const publish = (version, text) => {
    const tool = `import { pad } from "@mock/pad";\n${plainTool(`() => pad("${text}")`, {}, { name: "padded" })}`;
    const fields = { exports: { ".": { import: "./dist/index.js" } }, dependencies: { "@mock/pad": ">=1.0.0 <2" } };
    return mock.publishPackage("@mock/kit", version, { "dist/index.js": tool }, fields);
  };
  await publish("1.0.0", "first");
  const me = user(s, { env: mock.env });
  assert.match(await me.fails(1, "add", "npm:@mock/absent", "--yes"), /Nothing was added.*@mock\/absent/);
  assert.match(
    await me.ok("add", "npm:@mock/kit@1", "--yes"),
    /kit: npm:@mock\/kit@1 \(version 1.0.0\)[^]*padded: READ/,
  );
  assert.deepEqual(lockOf(s).sources.kit.imports, { "@mock/pad": "npm:@mock/pad@^1.0.0" });

  await publish("1.1.0", "second");
  const other = user(s, { env: mock.env, name: "second" });
  await other.ok("trust");
  assert.equal(await other.call("padded"), "first npm 1.0.0");
  assert.match(await me.ok("update", "--yes"), /version 1.1.0\)\n +was .*version 1.0.0/);

  await publish("1.1.0", "evil");
  assert.match(await other.call("padded"), /is refused. The registry now has another tarball for version 1.1.0/);
  assert.equal(await me.call("padded"), "second npm 1.0.0");
  assert.ok(!s.exists("../installed"));
});
