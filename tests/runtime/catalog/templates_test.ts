import assert from "node:assert/strict";
import { compileCommand } from "../../../runtime/catalog/templates/shell_script.ts";
import { seeded } from "../../support/random.ts";
import { eventually, mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const params = (...names) => names.map((name) => typeof name === "string" ? { name } : name);
const shell = (command, ...names) => JSON.stringify({ kind: "shell", command, params: params(...names) });
const http = (fields, ...names) => JSON.stringify({ kind: "http", ...fields, params: params(...names) });

const PIECES = [
  ..."'\"`$\\(){};&|<>*?#!~ \t\n%/=+é😀-a",
  "$(touch x)",
  "{a}",
  "{b}",
  "${HOME}",
  "EOF\n",
  "..",
  "$&",
  "\r",
];
const anyText = (random) => random.list(8, () => random.pick(PIECES)).join("");

Deno.test("a value that looks like a placeholder or a command is printed as it is", async () => {
  await using s = scratch();
  s.tool(
    "echo.yaml",
    "kind: shell\ncommand: echo {a} {b}\nparams:\n  - { name: a }\n  - { name: b, required: false }\n",
  );
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.equal((await crib.ok("echo", { a: "{b}", b: "; touch x" })).stdout, "{b} ; touch x\n");
  assert.equal((await crib.ok("echo", { a: "alone" })).stdout, "alone\n");
  assert.equal(s.exists("x"), false);
  await crib.fails("INVALID_INPUT", "echo", { a: "\0" });
  assert.equal(crib.list().find(({ name }) => name === "echo").classification, "DESTRUCTIVE");
});

Deno.test("any string reaches the program unchanged, wherever its placeholder stands", async () => {
  await using s = scratch();
  const places = [
    "printf %s {a}",
    "printf '%s' '{a}' # it's {a}",
    'printf %s "{a}"',
    'v="$(printf %s. {a})"; printf %s "${v%.}"',
    'v=`printf %s. "{a}"`; printf %s "${v%.}"',
    'printf %s "${unset:-{a}}"',
    "f() { printf %s {a}; }; case 1 in 1) f;; esac",
    'cat > f <<E\n{a}.\nE\nv=$(cat f); printf %s "${v%.}"',
    "sh -c 'printf %s \"$1\"' sh {a}",
  ];
  s.tool("all.json", shell(places.join("\nprintf '\\1'\n"), "a"));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const random = seeded();
  for (let round = 0; round < 30; round++) {
    const a = anyText(random);
    assert.deepEqual((await crib.ok("all", { a })).stdout.split("\x01"), places.map(() => a));
  }
  assert.equal(s.exists("x"), false);
});

Deno.test("any string reaches the server unchanged, in the path, the query, a header and each kind of body", async () => {
  await using s = scratch();
  await using mock = mockServer(async (request) =>
    Response.json([request.url, request.headers.get("x-a"), await request.text()])
  );
  const bodies = {
    data: [{ body: { deep: ["{a}"] } }, (text) => JSON.parse(text).deep[0]],
    json: [
      { body: '{"a": "{a}", "b": {a}}' },
      (text) => JSON.parse(text).a === JSON.parse(text).b && JSON.parse(text).a,
    ],
    form: [
      { body: "a={a}&b=1", headers: { "Content-Type": "application/x-www-form-urlencoded" } },
      (text) => new URLSearchParams(text).get("a"),
    ],
    text: [{ body: "{a}" }, (text) => text],
  };
  for (const [name, [fields]] of Object.entries(bodies)) {
    s.tool(`${name}.json`, http({ url: `${mock.url}/p/_{a}/end?a={a}`, method: "POST", ...fields }, "a"));
  }
  s.tool("header.json", http({ url: mock.url, headers: { "X-A": "<{a}>" } }, "a"));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const random = seeded();
  for (let round = 0; round < 60; round++) {
    const a = anyText(random);
    for (const [name, [, read]] of Object.entries(bodies)) {
      const [address, , body] = JSON.parse((await crib.ok(name, { a })).body);
      const { host, pathname, searchParams } = new URL(address);
      assert.deepEqual([host, pathname.split("/").map(decodeURIComponent), [...searchParams], read(body)], [
        mock.host,
        ["", "p", `_${a}`, "end"],
        [["a", a]],
        a,
      ]);
    }
    if (/[\r\n]/.test(a)) await crib.fails("INVALID_INPUT", "header", { a });
    else assert.equal(decodeURIComponent(escape(JSON.parse((await crib.ok("header", { a })).body)[1])), `<${a}>`);
  }
});

Deno.test("in a form, a list repeats its key and a mapping goes as JSON", async () => {
  await using s = scratch();
  await using mock = mockServer(async (request) => new Response(decodeURIComponent(await request.text())));
  const headers = { "Content-Type": "application/x-www-form-urlencoded" };
  s.tool("form.json", http({ url: mock.url, method: "POST", headers, body: { t: ["{a}", 2], m: { k: "{a}" } } }, "a"));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.equal((await crib.ok("form", { a: "x" })).body, 't=x&t=2&m={"k":"x"}');
});

Deno.test("an HTTP template has its one host and the policy's secrets, and drops what is left out", async () => {
  await using s = scratch();
  await using other = mockServer();
  await using mock = mockServer((request) =>
    request.url.endsWith("/away")
      ? Response.redirect(other.url)
      : new Response(String(request.headers.get("authorization") === "Bearer open-sesame"))
  );
  Deno.env.set("TOOLCRIB_TEST_TOKEN", "open-sesame");
  const template = http(
    { url: `${mock.url}/{id}?q={q}`, headers: { Authorization: "Bearer ${TOOLCRIB_TEST_TOKEN}" } },
    "id",
    { name: "q", required: false },
  );
  for (const name of ["given", "ungiven"]) s.tool(`${name}.json`, template);
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", secrets: { given: ["TOOLCRIB_TEST_TOKEN"] } } });
  assert.deepEqual([(await crib.ok("given", { id: "1" })).body, mock.requests], ["true", [`${mock.url}/1`]]);
  assert.match(await crib.fails("NOT_PERMITTED", "ungiven", { id: "1" }), /TOOLCRIB_TEST_TOKEN.*secrets/);
  await crib.fails("INVALID_INPUT", "given", { id: ".." });
  await crib.fails("NOT_PERMITTED", "given", { id: "away" });
  assert.deepEqual(other.requests, []);
});

Deno.test("a template that could run a value, or is mistaken, is refused with its line; other data is left alone", async () => {
  await using s = scratch();
  const broken = [
    [shell("eval echo {a}", "a"), /after eval/],
    [shell("cd d && sh -c 'echo {a}'", "a"), /code given to sh/],
    [shell("X=1 {a} --help", "a"), /command's name/],
    [shell("echo $(( {a} + 1 ))", "a"), /arithmetic/],
    [shell("cat <<'E'\n{a}\nE", "a"), /here-document/],
    [shell("echo '{a}", "a"), /never closed/],
    [shell("echo {nmae}", "name"), /has no \{name\}/],
    [http({ url: "https://{a}.example.com/" }, "a"), /host/],
    [http({ url: "https://example.com{a}" }, "a"), /host/],
    [http({ url: "https://example.com/{b}" }, "a"), /\{b\} is not among/],
    [shell("echo {n}", { name: "n", type: "integer", default: "many" }), /default of "n".*integer/],
    [shell("echo {n}", { name: "n", default: ["a"] }), /default of "n".*string/],
    [http({ url: "https://example.com/", headers: { "X Y": "a" } }), /header's name/],
    [http({ url: "https://example.com/", headers: { X: "Я" } }), /one line of Latin-1/],
    ["kind: shell\ncomand: ls\n", /Line 2: Unknown key "comand"/],
  ];
  broken.forEach(([text], n) => s.tool(`t${n}.yaml`, text));
  s.tool("sum.json", shell("echo $(( {n} + 1 )) | awk '{print}'", { name: "n", type: "integer", default: 41 }));
  for (const name of ["sum.yaml", "deno.json"]) s.tool(name, '{"colours": ["red"]}');
  await using crib = await runtimeIn(s, { policy: "yolo" });
  broken.forEach(([, message], n) =>
    assert.match(crib.notices.find((line) => line.includes(`t${n}.yaml`)) ?? `t${n} loaded`, message)
  );
  assert.deepEqual([crib.notices.length, (await crib.ok("sum")).stdout], [broken.length, "42\n"]);
});

Deno.test("any command is refused or keeps its own text", () => {
  const random = seeded();
  for (let round = 0; round < 5000; round++) {
    const command = anyText(random) + random.pick(["", "<<E\n", "$(("]) + anyText(random);
    try {
      assert.equal(compileCommand(command, []).script, command);
    } catch (error) {
      assert.match(error.message, /not valid shell syntax/, JSON.stringify(command));
    }
  }
});

Deno.test("enable, disable and remove take effect in a running runtime, and remove spares toolcrib's own", async () => {
  await using s = scratch();
  s.tool("off.yaml", "kind: shell\ncommand: 'true'\nenabled: false");
  const file = s.tool("mine", toolSource({}));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.match(await crib.fails("UNKNOWN_TOOL", "off"), /toolcrib enable off/);
  for (const words of [["enable", "off"], ["disable", "get_time"], ["remove", "mine"]]) {
    assert.equal((await s.cli(words)).code, 0);
  }
  await crib.ok("off");
  await crib.fails("UNKNOWN_TOOL", "get_time");
  await eventually(() => crib.names().filter((name) => /^(off|get_time|mine)$/.test(name)).join() === "off");
  assert.equal(s.exists(file), false);
  for (const words of [["remove", "read_file"], ["disable", "nothing"]]) assert.equal((await s.cli(words)).code, 2);
});
