import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import project from "../../deno.json" with { type: "json" };
import { PINNED_DENO } from "../../runtime/packaging/target.ts";
import { needs } from "../support/programs.ts";
import { CHECKOUT, run } from "../support/scratch.ts";

const WORKFLOWS = globSync(".github/workflows/*.yml", { cwd: CHECKOUT });

Deno.test("actionlint accepts the workflows", needs("actionlint"), async () => {
  assert.deepEqual(await run("actionlint", WORKFLOWS, { cwd: CHECKOUT }), { code: 0, stdout: "", stderr: "" });
});

Deno.test("the workflows run tasks that exist, with the pinned Deno", () => {
  const text = WORKFLOWS.map((file) => Deno.readTextFileSync(join(CHECKOUT, file))).join("");
  assert.deepEqual(new Set(text.match(/(?<=deno-version: ).*/g)), new Set([PINNED_DENO]));
  assert.deepEqual(text.match(/(?<=deno task )\S+/g).filter((task) => !(task in project.tasks)), []);
});
