import assert from "node:assert/strict";
import { mock } from "node:test";
import { Inotify } from "../../../runtime/core/files/inotify.ts";
import { Protection } from "../../../runtime/core/files/protection.ts";
import { MaskWatch } from "../../../runtime/sandbox/scan/mask_watch.ts";
import { scratch } from "../../support/scratch.ts";

const RULES = { protect: ["private"], unprotect: ["dev.pem"], pinned: [], hidden: [], readOnly: [], denied: [] };

const CHANGES = [
  [(s) => Deno.renameSync(s.write("draft", "new"), s.at(".env")), { path: ".env", isNew: false }],
  [(s) => s.write("a/b/private/notes.md", ""), { path: "a/b/private", isNew: true }],
  [(s) => [".env", "a/dev.pem", "a/b.txt"].forEach((path) => s.write(path, "new")), undefined],
];

Deno.test("where the disk gives no events, looking finds the same exposures", async () => {
  const open = mock.method(Inotify, "open", () => undefined);
  try {
    for (const [change, expected] of CHANGES) {
      await using s = scratch({ ".env": "old", "a/a.txt": "" });
      using watch = await MaskWatch.start(s.workspace, new Protection(RULES), { hidden: [s.at(".env")], readOnly: [] });
      assert.equal(await watch.look(), undefined);
      change(s);
      assert.deepEqual(await watch.look(), expected);
    }
  } finally {
    open.mock.restore();
  }
});

Deno.test("a secret is found though its event was lost in a flood", async () => {
  await using s = scratch({ "a.txt": "", "b.txt": "" });
  using watch = await MaskWatch.start(s.workspace, new Protection(RULES), { hidden: [], readOnly: [] });
  for (let count = 0; count < 12_000; count++) for (const name of ["a.txt", "b.txt"]) Deno.chmodSync(s.at(name), 0o644);
  s.write(".env", "new");
  assert.deepEqual(await watch.look(), { path: ".env", isNew: true });
});
