import assert from "node:assert/strict";
import { eventually } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";
import { APIS, mockModel } from "./mock_model.ts";

const results = (body) => body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

for (const api of APIS) {
  Deno.test(`${api}: parallel calls are answered in order, and the text is streamed safely`, async () => {
    await using s = scratch({ "a.txt": "alpha", "é.txt": "beta" });
    await using model = mockModel(api, [
      { calls: [["read_file", { path: "a.txt" }], ["read_file", { path: "é.txt" }], ["read_file", '{"path": ']] },
      { text: "Voilà 日本 🎉 \x1b[2J done" },
    ]);
    const env = { TOOLCRIB_API_KEY: "sk-test-key" };
    const { code, stdout, stderr } = await s.cli(["chat", "Read both", ...model.flags], { env });
    assert.deepEqual([code, stdout], [0, "Voilà 日本 🎉 \\u001b[2J done\n"], stderr);
    assert.equal(model.keys[0], "Bearer sk-test-key");
    const [first, second] = model.bodies;
    assert.deepEqual([first.model, first.stream, first.tools[0].type], ["tiny", true, "function"]);
    assert.match(results(second).join("|"), /alpha.*\|.*beta.*\|INVALID_INPUT/s);
    const [, , asked, answered] = second.messages;
    const sent = asked.tool_calls[0].function.arguments;
    if (api === "ollama") assert.deepEqual([sent, answered.tool_name], [{ path: "a.txt" }, "read_file"]);
    else assert.deepEqual([sent, answered.tool_call_id], ['{"path":"a.txt"}', "id0"]);
  });

  Deno.test(`${api}: each failure gets a plain message, runs no call, and leaves the chat usable`, async () => {
    await using s = scratch();
    const error = (status, message) => () =>
      Response.json({ error: api === "ollama" ? message : { message } }, {
        status,
        headers: { "retry-after": "3600" },
      });
    const calls = [["write_file", { path: "x.txt", content: "x" }]];
    const cases = [
      [error(404, "model 'tiny' not found"), /has no model "tiny"/],
      [error(400, "tiny does not support tools"), /"tiny" cannot call tools/],
      [error(401, "Incorrect API key: sk-test-key"), /does not accept the key.*\[key\]/],
      [error(429, "slow down"), /limiting requests/],
      [() => new Response(null, { status: 307, headers: { location: "/elsewhere" } }), /redirects/],
      [() => new Response("<html>hello</html>"), /not a stream of the/],
      [() => new Response("x".repeat(5_000_000)), /too long/],
      [{ calls, end: "error" }, /reported an error: out of memory/],
      [{ calls, end: "cut" }, /ended before the reply was complete/],
      [{ calls, end: "early" }, /ended before the reply was complete/],
      [{ calls: Array(33).fill(calls[0]) }, /33 calls at once/],
    ];
    await using model = mockModel(api, [...cases.map(([say]) => say), { text: "Fine" }]);
    const options = { stdin: "go\n".repeat(cases.length + 1), env: { TOOLCRIB_API_KEY: "sk-test-key" } };
    const { code, stdout, stderr } = await s.cli(["chat", ...model.flags, "--policy", "yolo"], options);
    assert.deepEqual([code, stdout, s.exists("x.txt")], [1, "Fine\n", false], stderr);
    const lines = stderr.trimEnd().split("\n").slice(-cases.length);
    cases.forEach(([, message], i) => assert.match(lines[i], message));
    assert.doesNotMatch(stderr, /sk-test-key/);
    assert.equal(model.bodies.at(-1).messages.length, 2);
  });
}

Deno.test("15 rounds end in an answer without tools; repeats are refused and results are cut", async () => {
  await using s = scratch({ "a.txt": `${"word ".repeat(20)}\n`.repeat(400) });
  const call = { calls: [["read_file", { path: "a.txt" }]] };
  await using model = mockModel("ollama", [{ calls: Array(4).fill(call.calls[0]) }, ...Array(14).fill(call), {
    ...call,
    text: "Enough",
  }]);
  const { code, stdout } = await s.cli(["chat", "Loop", ...model.flags]);
  assert.deepEqual([code, stdout, model.bodies.length], [0, "Enough\n", 16]);
  assert.deepEqual(model.bodies.map((body) => "tools" in body), [...Array(15).fill(true), false]);
  const [, , third, fourth] = results(model.bodies[1]);
  assert.match(third, /Cut after 32000/);
  assert.match(fourth, /^LIMIT/);
});

Deno.test("piped lines are turns of one conversation, which /clear forgets", async () => {
  await using s = scratch();
  await using model = mockModel("openai", [{ text: "Yes" }]);
  const { code } = await s.cli(["chat", ...model.flags], { stdin: "one\n\ntwo\n/clear\nthree\n/exit\nfour\n" });
  assert.deepEqual([code, model.bodies.map(({ messages }) => messages.length)], [0, [2, 4, 2]]);
});

Deno.test("a server that has stopped, and bad options, get plain messages", async () => {
  await using s = scratch();
  const model = mockModel("ollama", []);
  await model[Symbol.asyncDispose]();
  const cases = [
    [model.flags, 1, /cannot be reached.*ollama serve/],
    [[...model.flags, "--agent", "nobody"], 2, /no agent "nobody"/],
    [["--url", model.url], 2, /Name a model/],
    [[...model.flags, "--context", "32k"], 2, /number of tokens/],
    [["--url", model.url, "--model", "m", "--api", "openai", "--context", "8192"], 2, /for --api ollama/],
    [["--url", model.url, "--api", "other"], 2, /ollama or openai/],
    [["--url", `http://me:hunter2@${model.host}`], 2, /no user name or password/],
  ];
  for (const [flags, status, message] of cases) {
    const { code, stderr } = await s.cli(["chat", "Hi", ...flags], { env: { TOOLCRIB_MODEL: "" } });
    assert.equal(code, status, stderr);
    assert.match(stderr, message);
  }
});

Deno.test("Ctrl-C cancels a reply that is being streamed", async () => {
  await using s = scratch();
  await using model = mockModel("openai", [{ text: "Thinking", end: "hang" }]);
  const args = s.cliArgs("chat", "Hi", ...model.flags);
  const child = new Deno.Command(s.program, { args, env: s.env, stdin: "null", stdout: "piped", stderr: "piped" })
    .spawn();
  await eventually(() => model.bodies.length > 0);
  child.kill("SIGINT");
  const { code, stderr } = await child.output();
  assert.equal(code, 130);
  assert.match(new TextDecoder().decode(stderr), /turn was cancelled/);
});

Deno.test("a busy server is asked again, and no call is run twice", async () => {
  await using s = scratch({ "a.txt": "alpha" });
  const busy = (status) => () => new Response("busy", { status, headers: { "retry-after": "0" } });
  const script = [busy(503), { calls: [["read_file", { path: "a.txt" }]] }, busy(429), { text: "Done" }, busy(429)];
  await using model = mockModel("openai", script);
  const { code, stdout, stderr } = await s.cli(["chat", ...model.flags], { stdin: "one\ntwo\n" });
  assert.deepEqual([code, stdout, model.bodies.length], [1, "Done\n", 4 + 6]);
  assert.deepEqual(model.bodies[3], model.bodies[2]);
  assert.equal(stderr.match(/-> read_file/g).length, 1);
  assert.match(stderr, /busy \(HTTP 503\). Trying again.*limiting requests/s);
});

Deno.test("reasoning stays with a turn that made calls, and an empty answer is not sent back empty", async () => {
  await using s = scratch();
  const script = [{ thought: "one", calls: [["list_directory", {}]] }, { thought: "two", text: "A" }, {
    thought: "three",
  }];
  for (const [api, field] of [["ollama", "thinking"], ["openai", "reasoning_content"]]) {
    await using model = mockModel(api, script);
    await s.cli(["chat", ...model.flags], { stdin: "a\nb\nc\n" });
    const said = model.bodies.at(-1).messages.filter(({ role }) => role === "assistant");
    assert.deepEqual(said.map((message) => message[field]), ["one", "two", undefined]);
    assert.equal(said[2].content, "[No answer.]");
  }
});

Deno.test("Ollama is asked for a window that fits and only grows, and a prompt that it cut is reported", async () => {
  await using s = scratch();
  const tooLong = () => Response.json({ error: "the input length exceeds the context length" }, { status: 400 });
  await using model = mockModel("ollama", [{ text: "A", read: 5001 }, tooLong, { text: "B" }, { text: "C" }, {
    text: "D",
    read: 2048,
  }]);
  const { stdout, stderr } = await s.cli(["chat", ...model.flags], { stdin: "a\nb\n/clear\nc\n" });
  assert.equal(stdout, "A\nB\nC\n");
  assert.doesNotMatch(stderr, /context|room/);
  assert.deepEqual(model.bodies.map(({ options }) => options.num_ctx), [16_384, 16_384, 32_768, 32_768]);
  assert.deepEqual([model.bodies[0].truncate, model.bodies[0].shift], [false, false]);

  const cut = await s.cli(["chat", "d", ...model.flags, "--context", "3000"]);
  assert.equal(model.bodies.at(-1).options.num_ctx, 3000);
  assert.match(cut.stderr, /filled a context window of 2048 tokens/);
});

Deno.test("what does not fit is forgotten: old turns, then results, and the user is told", async () => {
  await using s = scratch({ "a.txt": "alpha ".repeat(100) });
  const tooLong = () =>
    Response.json({ error: { message: "Too many.", code: "context_length_exceeded" } }, { status: 400 });
  const read = { calls: [["read_file", { path: "a.txt" }]] };
  await using model = mockModel("openai", [{ text: "A" }, read, tooLong, tooLong, { text: "B" }, tooLong]);
  const { code, stdout, stderr } = await s.cli(["chat", ...model.flags], { stdin: "a\nb\nc\n" });
  assert.deepEqual([code, stdout], [1, "A\nB\n"]);
  assert.deepEqual(model.bodies.map(({ messages }) => messages.length), [2, 4, 6, 4, 4, 6, 2]);
  assert.deepEqual(results(model.bodies[4]), ["[This result is left out to make room.]"]);
  assert.match(stderr, /oldest turns.*result of read_file is left out.*oldest turns.*does not fit/s);
});

Deno.test("a message that is too long by itself does not cost the earlier turns", async () => {
  await using s = scratch();
  const tooLong = () => Response.json({ error: { message: "The prompt is too long." } }, { status: 400 });
  await using model = mockModel("openai", [{ text: "A" }, tooLong, tooLong, { text: "C" }]);
  const { stderr } = await s.cli(["chat", ...model.flags], { stdin: "a\nb\nc\n" });
  assert.deepEqual(model.bodies.at(-1).messages.slice(1).map(({ content }) => content), ["a", "A", "c"]);
  assert.match(stderr, /earlier turns are kept/);
});
