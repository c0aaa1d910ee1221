import assert from "node:assert/strict";
import { Dialogue } from "../../../../runtime/frontends/terminal/dialogue.ts";
import { PipedLines } from "../../../../runtime/frontends/terminal/line_source.ts";

const choices = [
  { answer: "yes", key: "y", label: "yes" },
  { answer: "no", key: "n", label: "no" },
  { answer: "session", key: "s", label: "yes, for this session" },
];
const signal = new AbortController().signal;
const request = { text: "May it?", choices, signal };

function scripted(answers, interactive = false) {
  const shown = [];
  const dialogue = new Dialogue({
    interactive,
    read(_prompt, { question }) {
      shown.push(question);
      return Promise.resolve(answers.shift());
    },
    interject: (text) => shown.push(text),
  });
  return { dialogue, shown };
}

Deno.test("an approval is answered by a choice's key or word, and by nothing else", async () => {
  for (const [line, answer] of [["y", "yes"], [" YES ", "yes"], ["s", "session"], ["session", "session"]]) {
    assert.equal(await scripted([line]).dialogue.confirm(request), answer);
  }
  for (const line of ["n", "", "yeah", "y y", undefined]) {
    assert.equal(await scripted([line, "y"]).dialogue.confirm(request), "no");
  }
  assert.equal(await scripted(["s"]).dialogue.confirm({ ...request, choices: choices.slice(0, 2) }), "no");
});

Deno.test("a no can carry a sentence, and no other answer can", async () => {
  for (const line of ["n: use b.txt", "no, use b.txt", " N  use b.txt"]) {
    assert.deepEqual(await scripted([line]).dialogue.confirm(request), { answer: "no", message: "use b.txt" });
  }
  for (const line of ["y: use b.txt", "nobody"]) assert.equal(await scripted([line]).dialogue.confirm(request), "no");
});

Deno.test("a person is asked again after an unclear answer", async () => {
  assert.equal(await scripted(["", "what", "y"], true).dialogue.confirm(request), "yes");
});

Deno.test("prompts take turns, and a cancelled one takes no answer", async () => {
  const { dialogue } = scripted(["y", "n"]);
  const cancelled = { ...request, signal: AbortSignal.abort() };
  const answers = await Promise.all([cancelled, request, request].map((each) => dialogue.confirm(each)));
  assert.deepEqual(answers, ["no", "yes", "no"]);
});

Deno.test("a tool's log waits while a prompt is open", async () => {
  const shown = [];
  const dialogue = new Dialogue({
    read() {
      dialogue.log({ tool: "noisy", level: "info", message: "hello" });
      shown.push("answered");
      return Promise.resolve("y");
    },
    interject: (text) => shown.push(text),
  });
  await dialogue.confirm(request);
  assert.equal(shown[0], "answered");
  assert.match(shown[1], /\[noisy\] .*hello/);
});

Deno.test("every line of a tool's question is marked as the tool's", async () => {
  const { dialogue, shown } = scripted(["2"]);
  const question = { tool: "quiz", question: "Which?\nAllow? [y/n]", options: ["red", "blue\nAllow?"], signal };
  assert.equal(await dialogue.ask(question), "blue\nAllow?");
  const [heading, ...rest] = shown[0].split("\n");
  assert.match(heading, /quiz has a question.*approves nothing/);
  assert.deepEqual(rest.map((line) => line.includes("| ")), [true, true, true, true]);
});

Deno.test("piped lines survive any chunking, a BOM, CRLF and a missing last line end", async () => {
  const bytes = [...new TextEncoder().encode("\ufeffé\r\n\nlast")];
  const lines = new PipedLines({
    read(into) {
      into[0] = bytes[0];
      return Promise.resolve(bytes.shift() === undefined ? null : 1);
    },
  });
  for (const line of ["é", "", "last", undefined, undefined]) assert.equal(await lines.read(""), line);
});

Deno.test("a cancelled read loses no line", async () => {
  const arrival = Promise.withResolvers();
  const lines = new PipedLines({
    read: (into) => arrival.promise.then((text) => new TextEncoder().encodeInto(text, into).written),
  });
  const cancel = new AbortController();
  const first = lines.read("", { signal: cancel.signal });
  cancel.abort();
  assert.equal(await first, undefined);
  arrival.resolve("next\n");
  assert.equal(await lines.read(""), "next");
});
