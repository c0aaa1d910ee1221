import assert from "node:assert/strict";
import { recoverCalls } from "../../../../runtime/frontends/chat/recover_calls.ts";
import { seeded } from "../../../support/random.ts";

const properties = {
  text: { type: "string" },
  count: { type: "integer" },
  flag: { type: "boolean" },
  sizes: { type: "array", items: { type: "number" } },
};
const OFFERS = [{ name: "tool", description: "", inputSchema: { type: "object", properties } }];
const found = (text) => recoverCalls(text, OFFERS).map(({ args }) => args);

Deno.test("calls come back with their types, however they are written", () => {
  const random = seeded();
  const bits = ["{", "}", '"', "\\", "```", "\n", "é", "12", "true", '{"name":"tool","arguments":{}}'];
  const prose = () => random.list(4, () => random.pick(["So ", "{x} ", '" ', "} ", '{"a": 1} ', "\n"])).join("");
  const quoted = (value) => random.chance() ? JSON.stringify(value) : value;
  for (let i = 0; i < 500; i++) {
    const calls = random.list(3, () => ({
      text: random.list(5, () => random.pick(bits)).join(""),
      count: random.int(-99, 99),
      flag: random.chance(),
      sizes: random.list(3, () => random.int(0, 99) / 4),
    }));
    const text = calls.map(({ text, count, flag, sizes }) => {
      const args = { text, count: quoted(count), flag: quoted(flag), sizes: quoted(sizes.map(quoted)) };
      const call = { name: "tool", [random.pick(["arguments", "parameters"])]: quoted(args) };
      const shape = random.pick([call, [call], { function: call }, { tool_calls: [{ function: call }] }]);
      const [open, close] = random.pick([["", ""], ["```json\n", "\n```"], ["<tool_call>", "</tool_call>"]]);
      return prose() + open + JSON.stringify(shape, null, random.pick([0, 2])) + close;
    }).join("") + prose();
    assert.deepEqual(found(text), calls, `seed ${random.seed}: ${text}`);
  }
});

Deno.test("what is not a call stays text", () => {
  for (
    const text of [
      '{"name": "other", "arguments": {}}',
      '{"name": "tool"}',
      '{"name": "tool", "arguments": [1]}',
      '{"name": "tool", "arguments": {"text": "cut',
      '{"example": {"name": "tool", "arguments": {}}}',
      '{"name": "tool", "description": "x", "parameters": {"type": "object"}}',
      '<think>{"name": "tool", "arguments": {}}</think> No.',
      '{"a":'.repeat(100_000),
    ]
  ) assert.deepEqual(found(text), [], text.slice(0, 80));
});

Deno.test("a value that would lose something is left for the gate to refuse", () => {
  for (const count of ["9007199254740993", "1.5", "007", ""]) {
    assert.deepEqual(found(JSON.stringify({ name: "tool", arguments: { count } })), [{ count }]);
  }
});

Deno.test("damaged text never throws, and gives only calls of what is on offer", () => {
  const random = seeded();
  const whole = '{"tool_calls":[{"function":{"name":"tool","arguments":{"count":"1","sizes":["2"],"text":"a"}}}]}';
  const bits = [
    ...'{}[]":,\\',
    "",
    "null",
    "<think>",
    "\ud800",
    '"__proto__":{"polluted":1},',
    '"name":"other",',
    whole,
  ];
  for (let i = 0; i < 2000; i++) {
    let text = whole;
    for (let edits = random.int(1, 3); edits > 0; edits--) {
      const at = random.int(0, text.length);
      text = text.slice(0, at) + random.pick(bits) + text.slice(at + random.int(0, 3));
    }
    for (const { name, args } of recoverCalls(text, OFFERS)) {
      assert.deepEqual(
        [name, args.constructor, args.polluted],
        ["tool", Object, undefined],
        `seed ${random.seed}: ${text}`,
      );
    }
  }
});

Deno.test("calls in Qwen's tags come back with their types, and with every character of a value", () => {
  const random = seeded();
  const bits = ["\n", " ", "é", "007", "true", "<b>", "</parameter>!", "</function>", '{"name":"tool","arguments":{}}'];
  for (let i = 0; i < 500; i++) {
    const calls = random.list(3, () => ({
      text: random.list(5, () => random.pick(bits)).join(""),
      count: random.int(-99, 99),
      flag: random.chance(),
      sizes: random.list(3, () => random.int(0, 99) / 4),
    }));
    const text = calls.map((args) => {
      const written = (value) => typeof value === "string" ? value : JSON.stringify(value);
      const tags = Object.entries(args).map(([name, value]) =>
        `<parameter=${name}>\n${written(value)}\n</parameter>\n`
      );
      return `${random.pick(["", "Sure. ", "<tool_call>\n"])}<function=tool>\n${
        tags.join("")
      }</function>\n</tool_call>`;
    }).join("\n");
    assert.deepEqual(found(text), calls, `seed ${random.seed}: ${text}`);
  }
  const unfinished = "<function=tool><parameter=text>cut";
  for (const text of ["<function=other></function>", unfinished, unfinished.repeat(30_000)]) {
    assert.deepEqual(found(text), []);
  }
});
