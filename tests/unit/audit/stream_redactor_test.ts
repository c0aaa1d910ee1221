import assert from "node:assert/strict";
import { encodingsOf, REDACTED, StreamRedactor, withoutSecrets } from "../../../runtime/audit/secrets.ts";
import { seeded } from "../../support/random.ts";

const merged = (text) => text.replace(/(\[redacted\])+/g, REDACTED);

Deno.test("text that arrives in any pieces loses the same secrets as the whole text", () => {
  const random = seeded();
  const secrets = ["hunter-2/é+x", "x-hunter", "pa55word"];
  const forms = secrets.flatMap(encodingsOf);
  const part = () => {
    const form = random.pick(forms);
    return random.pick([form, form.slice(0, random.int(1, form.length)), "\n", " ", "plain"]);
  };
  for (let round = 0; round < 500; round++) {
    const text = random.list(8, part).join("");
    const redactor = new StreamRedactor(secrets);
    let shown = "";
    for (let at = 0; at < text.length;) shown += redactor.push(text.slice(at, at += random.int(1, 12)));
    shown += redactor.end();
    assert.equal(merged(shown), merged(withoutSecrets(text, secrets)), `seed ${random.seed}: ${JSON.stringify(text)}`);
  }
});

Deno.test("only what could be the start of a secret is held back", () => {
  const redactor = new StreamRedactor(["hunter-2"]);
  assert.deepEqual(["ready\n", "a hun", "dred\n"].map((piece) => redactor.push(piece)), ["ready\n", "a ", "hundred\n"]);
});
