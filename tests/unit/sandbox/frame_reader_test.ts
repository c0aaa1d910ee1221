import assert from "node:assert/strict";
import { FrameReader } from "../../../runtime/sandbox/frame_reader.ts";
import { readFrame } from "../../../runtime/sandbox/process/read_frame.ts";
import { seeded } from "../../support/random.ts";

Deno.test("frames arrive whole and in order, however the noise between them looks and the stream is cut", () => {
  const random = seeded();
  const text = () => random.list(6, () => random.pick(["MA", "R", "é", "😀", "{}", " ", "\r"])).join("");
  for (let round = 0; round < 500; round++) {
    const sent = random.list(5, text);
    const bytes = new TextEncoder().encode(sent.map((frame) => `${text()}\n${text()}\nMARK${frame}\n`).join(""));
    const received = [];
    const reader = new FrameReader("MARK", 1000, {
      frame: (json) => received.push(json),
      noise() {},
      overflow: assert.fail,
    });
    for (let at = 0; at < bytes.length;) reader.push(bytes.subarray(at, at += random.int(1, 9)));
    assert.deepEqual(received, sent);
  }
});

Deno.test("any JSON from a tool's process is a well-formed frame or none", () => {
  const random = seeded();
  const keys = ["type", "id", "result", "success", "data", "error", "code", "content", "staged", "service", "message"];
  const value = (depth) =>
    depth > 0 && random.chance(0.6)
      ? Object.fromEntries(random.list(8, () => [random.pick(keys), value(depth - 1)]))
      : random.pick([null, true, false, 1, "done", "log", "service", "call", "progress", [], [null]]);
  for (let round = 0; round < 3000; round++) {
    const frame = readFrame(JSON.stringify({ ...Object(value(3)), type: value(0) }));
    if (frame?.type === "log") assert.equal(typeof frame.message, "string");
    if (frame?.type === "done") {
      assert.ok(frame.result.success ? "data" in frame.result : frame.result.error.length > 0);
    }
  }
});
