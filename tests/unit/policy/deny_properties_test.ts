import assert from "node:assert/strict";
import type { JsonObject } from "../../../runtime/core/json.ts";
import { decide, prepareToDecide } from "../../../runtime/policy/decide.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import { type Random, seeded } from "../../support/random.ts";
import { tool } from "./policy_files.ts";

const ROUNDS = 500;
const SUBJECT = tool("t", "WRITE");

const recased = (random: Random, text: string) =>
  [...text].map((char) => random.chance(0.3) ? char.toUpperCase() : char).join("");
const respelled = (random: Random, text: string) => recased(random, text).normalize(random.pick(["NFC", "NFD"]));

/** Under a policy in which all else approves, whatever `spell` makes is denied: alone or in a list, in any feature. */
async function alwaysDenied(when: JsonObject, spell: (random: Random) => string | [string, string]) {
  const policy = await loadPolicy({
    named: {
      preset: "yolo",
      tools: { t: "APPROVE" },
      features: { open: { preset: "yolo", overrides: { t: "APPROVE" } }, asking: { overrides: { t: "ASK_USER" } } },
      rules: [{ tool: "t", permission: "APPROVE" }, { when, permission: "DENY" }, { when, permission: "APPROVE" }],
    },
  });
  const [name] = Object.keys(when);
  await prepareToDecide(policy, SUBJECT, { [name]: "fine" });
  assert.equal(decide(policy, SUBJECT, { args: { [name]: "fine" }, paths: new Map() }).permission, "APPROVE");
  const random = seeded();
  for (let round = 0; round < ROUNDS; round++) {
    const spelled = spell(random);
    const [text, paths] = typeof spelled === "string" ? [spelled, new Map()] : [spelled[0], new Map([spelled])];
    const value = random.pick([text, [text], ["fine", text, "fine"], [["fine"], [text]], { key: text }]);
    const feature = random.pick([undefined, "open", "asking"]);
    const { permission } = decide(policy, SUBJECT, { args: { [name]: value }, paths }, feature);
    assert.equal(permission, "DENY", `seed ${random.seed}: ${JSON.stringify(value)} under ${feature}`);
  }
}

Deno.test("no spelling of a path argument, and no link, gets past a DENY rule", () =>
  alwaysDenied({ path: "privé/**" }, (random) => {
    const inside = respelled(random, random.pick(["privé", "privé/a", "privé/.b/c.md"]));
    return random.pick<[string, string]>([[inside, inside], ["link", inside], [inside, "elsewhere"]]);
  }));

Deno.test("no spelling of a path in plain text gets past a DENY rule", () =>
  alwaysDenied({ file: "a/privé/**" }, (random) => {
    const detour = () => random.list(2, () => random.pick(["./", "x/../", "x/y/../../", ".//"])).join("");
    const path = ["a", "privé", "n.md"].map((name) => detour() + name).join(random.pick(["/", "//", "\\"]));
    return random.pick(["", "/home/me/vault/", "../vault/"]) + respelled(random, path);
  }));

Deno.test("no spelling of a URL gets past a DENY rule", async () => {
  const hosts = {
    "bücher.test": ["bücher.test", "xn--bcher-kva.test", "bücher.test.", "b%C3%BCcher.test", "ｂücher。test"],
    "127.0.0.1": ["127.0.0.1", "127.1", "0x7f000001", "2130706433", "0177.0.0.1", "[::ffff:127.0.0.1]"],
  };
  for (const [host, spellings] of Object.entries(hosts)) {
    for (const url of [host, `https://${host}/admin/**`]) {
      await alwaysDenied({ url }, (random) =>
        respelled(
          random,
          [
            ["https://", "http://", " https://", "https:", "https:\\\\", "ht\ttps:///"],
            ["", "good.test@", "a:b@"],
            spellings,
            ["", ":443", ":0080", ":8443"],
            ["/admin", "//admin/", "/%61dmin/x", "/x/../admin/y", "/x/%2e%2e/admin", "/admin%2Fx", "/admin;x/%ff"],
            ["", "?a=b", "#c"],
          ].map((choices) => random.pick(choices)).join(""),
        ));
    }
  }
});

Deno.test("no quoting, spacing or chaining of a command gets past a DENY rule", () =>
  alwaysDenied({ command: "git push*" }, (random) => {
    const quoted = (word: string) => random.pick([word, `"${word}"`, `'${word[0]}'${word.slice(1)}`, `\\${word}`]);
    const command = ["git", "push", "origin"].map(quoted).join(random.pick([" ", "  ", "\t", " \\\n", "${IFS}"]));
    const [before, after] = random.pick([["", ""], ["a; ", ""], ["a&&", "|b"], ["a\n", ""], ["a $(", ")"], ["`", "`"]]);
    return before + random.pick(["", " ", "sudo ", "env A=1 ", "/usr/bin/"]) + command + after;
  }));

Deno.test("long hostile values are judged without backtracking", async () => {
  const rules = ["DENY", "APPROVE"].map((permission) => ({ when: { command: "*a*a*a*a*b" }, permission }));
  const policy = await loadPolicy({ named: { rules } });
  await prepareToDecide(policy, SUBJECT, { command: "" });
  const start = performance.now();
  for (const unit of ["a", " ", "/", ".", "../", ">", "%41", ";", "1"]) {
    for (const head of ["", "https://h.test/"]) {
      decide(policy, SUBJECT, { args: { command: `${head}${unit.repeat(100_000)}x` }, paths: new Map() });
    }
  }
  assert.ok(performance.now() - start < 10_000);
});
