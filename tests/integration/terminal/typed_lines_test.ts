import assert from "node:assert/strict";
import { mockModel } from "../../runtime/frontends/chat/mock_model.ts";
import { atTerminal, needsTerminal, plainTool, running, WAITING_TOOL } from "../../support/running.ts";
import { scratch } from "../../support/scratch.ts";

const options = needsTerminal();

Deno.test(
  "what was typed before a prompt does not answer it, and an unclear answer is asked again",
  options,
  async () => {
    await using s = scratch({});
    await using cli = atTerminal(s, "call", "write_file", "path=a.txt", "content=hi");
    await cli.send("y\ny");
    await cli.sees("Allow?");
    await cli.send("\r");
    await cli.sees("Answer with one of");
    await cli.sees("Allow?");
    await cli.send("n\r");
    assert.equal(await cli.finished, 3);
    assert.ok(!s.exists("a.txt"));
  },
);

Deno.test("at the REPL's prompt Ctrl-C cancels only the line, the question or the call", options, async () => {
  await using s = scratch({});
  s.tool("wait", WAITING_TOOL);
  await using repl = atTerminal(s);
  const enter = async (keys, reply) => {
    await repl.sees("toolcrib> ");
    await repl.send(keys);
    await repl.sees(reply);
  };
  await enter("nonsense\x03", "^C");
  await enter("wait\r", "waiting");
  await repl.send("\x03");
  await repl.sees("CANCELLED");
  await enter("write_file path=a.txt content=hi\ry\r", "Allow?");
  await repl.send("\x03");
  await repl.sees("^C");
  await enter("write_file path=b.txt content=hi\r", "Allow?");
  await repl.send("y\r");
  await repl.sees("toolcrib> ");
  await repl.send("\x04");
  assert.equal(await repl.finished, 0);
  assert.deepEqual([s.exists("a.txt"), s.exists("b.txt")], [false, true]);
});

Deno.test("history lasts, is the owner's alone, and holds no line that may have a secret", options, async () => {
  await using s = scratch({ "a.txt": "one two three" });
  s.tool("login", plainTool("() => 'welcome'", { token: { type: "string" } }, { sensitive: ["token"] }));
  {
    await using repl = atTerminal(s);
    await repl.sees("toolcrib> ");
    await repl.send("word_count path=a.txt\rlogin token=hunter2\rlogni token=hunter2\r exit\r");
    assert.equal(await repl.finished, 0);
    assert.match(repl.output(), /welcome/);
  }
  const file = `${s.home}/state/repl_history`;
  assert.equal(Deno.readTextFileSync(file), "word_count path=a.txt\n");
  assert.equal(Deno.statSync(file).mode & 0o777, 0o600);

  await using repl = atTerminal(s);
  await repl.sees("toolcrib> ");
  await repl.send("\x1b[A\r");
  await repl.sees("words: 3");
  await repl.send("exit\r");
  assert.equal(await repl.finished, 0);
});

Deno.test("Tab completes a built-in tool's path at the REPL's prompt", options, async () => {
  await using s = scratch({ "my notes.md": "the text" });
  await using repl = atTerminal(s);
  await repl.sees("toolcrib> ");
  for (const [keys, reply] of [["read_file m", "read_file m"], ["\t", "notes.md"], ["\r", "the text"]]) {
    await repl.send(keys);
    await repl.sees(reply);
  }
});

Deno.test(
  "a call goes on after its prompt at a terminal that cannot be opened again, as after su",
  options,
  async () => {
    await using s = scratch({});
    const words = [s.program, ...s.cliArgs("call", "write_file", "path=a.txt", "content=hi")].map((word) =>
      `'${word}'`
    );
    const line = `chmod 0 "$(tty)" && exec ${words.join(" ")}`;
    await using cli = running("script", ["-qec", line, "/dev/null"], { env: { ...s.env, SHELL: "/bin/sh" } });
    await cli.sees("Allow?");
    await cli.send("y\r");
    assert.equal(await cli.finished, 0);
    assert.equal(s.read("a.txt"), "hi");
  },
);

Deno.test("in a chat a pasted block is one turn, whether or not the terminal marks it", options, async () => {
  await using s = scratch({});
  await using model = mockModel("openai", [{ text: "Noted" }]);
  await using chat = atTerminal(s, "chat", ...model.flags);
  const say = async (keys) => {
    await chat.sees("you> ");
    await chat.send(keys);
    await chat.sees("Noted");
  };
  const code = "if (é) {\n\treturn;\n}\n/exit\n".repeat(500);
  await say(`Fix \x1b[200~${code.replaceAll("\n", "\r")}\x1b[201~ please\r`);
  await say("\x1b[A\r");
  await say("  one\r\n  two\r");
  await chat.sees("you> ");
  await chat.send("\x04");
  assert.equal(await chat.finished, 0);
  const pasted = `Fix ${code} please`;
  assert.deepEqual(model.bodies.map(({ messages }) => messages.at(-1).content), [pasted, pasted, "  one\n  two"]);
  assert.ok(chat.output().includes("[paste 1: 2000 lines]"));
  assert.ok(chat.output().lastIndexOf("\x1b[?2004l") > chat.output().indexOf("\x1b[?2004h"));
});
