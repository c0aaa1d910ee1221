import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { callArguments } from "../../../../runtime/frontends/terminal/call_arguments.ts";
import { scratch } from "../../../support/scratch.ts";

Deno.test("an arguments file may have a BOM, CRLF, or be UTF-16", async () => {
  await using s = scratch({});
  const file = `${s.root}/arguments.json`;
  for (const text of ['{\r\n"a": "é😀"}\r\n', '\ufeff{\r\n"a": "é😀"}\r\n']) {
    for (const bytes of [Buffer.from(text), Buffer.from(text, "utf16le"), Buffer.from(text, "utf16le").swap16()]) {
      Deno.writeFileSync(file, bytes);
      assert.deepEqual(await callArguments([`@${file}`], {}), { a: "é😀" });
    }
  }
});

Deno.test("arguments that cannot be read are invalid input, with the reason", async () => {
  await using s = scratch({});
  Deno.writeFileSync(`${s.root}/latin1.json`, Buffer.from('{"a": "é"}', "latin1"));
  for (
    const [words, message] of [
      [["{a: 1}"], /not valid JSON/],
      [["{}", "a=1"], /in one way/],
      [[`@${s.root}/missing.json`], /no such file/],
      [[`@${s.root}`], /Cannot read arguments/],
      [[`@${s.root}/latin1.json`], /Cannot read arguments/],
    ]
  ) await assert.rejects(callArguments(words, {}), { code: "INVALID_INPUT", message });
});
