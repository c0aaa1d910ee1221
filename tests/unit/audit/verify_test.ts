import assert from "node:assert/strict";
import { verifyLog } from "../../../runtime/audit/chain.ts";
import { seeded } from "../../support/random.ts";
import { logFolder } from "./log_folder.ts";

Deno.test("any edit, removal, reordering, repeat or cut is found", () => {
  using s = logFolder();
  s.fill(8);
  const [{ log }] = s.chains();
  const text = Deno.readTextFileSync(log);
  const lines = text.split(/(?<=\n)/);
  const random = seeded();
  const [anyLine, anyPlace] = [() => random.int(0, 7), () => random.int(0, text.length - 1)];
  const harms = [
    (at = anyPlace()) => text.slice(0, at) + random.pick(["", "0", " ", "\n", `x${text[at]}`]) + text.slice(at + 1),
    () => text.slice(0, anyPlace()),
    () => lines.slice(0, anyLine()).join(""),
    () => lines.toSpliced(anyLine(), random.int(1, 3)).join(""),
    () => lines.toSpliced(random.int(0, 8), 0, random.pick(lines)).join(""),
    (a = anyLine(), b = anyLine()) => lines.with(a, lines[b]).with(b, lines[a]).join(""),
  ];
  for (let round = 0; round < 400; round++) {
    const harmed = random.pick(harms)();
    Deno.writeTextFileSync(log, harmed);
    assert.equal(verifyLog(s.folder).faults.length, harmed === text ? 0 : 1, `seed ${random.seed}: ${harmed}`);
  }
});

Deno.test("a removed file, a removed head and a chain put in another's place are found", () => {
  using s = logFolder();
  for (let run = 0; run < 4; run++) s.fill(2);
  const [a, b, c, d] = s.chains();
  Deno.removeSync(a.log);
  Deno.removeSync(b.head);
  for (const file of ["log", "head"]) Deno.copyFileSync(d[file], c[file]);
  assert.deepEqual(verifyLog(s.folder).faults.map(({ file }) => file), [a.log, b.log, c.log]);
});

Deno.test("what a kill can leave is no fault: a torn line, a head one behind, half a sweep", () => {
  using s = logFolder();
  for (let run = 0; run < 3; run++) s.fill(3);
  const [a, b, c] = s.chains();
  const setHead = (seq) =>
    Deno.writeTextFileSync(b.head, `${seq} ${JSON.parse(Deno.readTextFileSync(b.log).split("\n")[seq - 1]).hash}\n`);
  Deno.writeTextFileSync(a.log, '{"v":1,"ti', { append: true });
  setHead(2);
  Deno.renameSync(c.head, c.retired);
  const { faults, torn, records } = verifyLog(s.folder);
  assert.deepEqual({ faults, torn, records }, { faults: [], torn: [a.log], records: 6 });
  setHead(1);
  assert.equal(verifyLog(s.folder).faults.length, 1);
});
