import assert from "node:assert/strict";
import type { JsonObject } from "../../../runtime/core/json.ts";
import { decide, prepareToDecide, type Verdict } from "../../../runtime/policy/decide.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import type { Permission } from "../../../runtime/policy/policy.ts";
import { tool } from "./policy_files.ts";

export type Judge = (command: string, more?: JsonObject) => Verdict;

/** Judges calls of `run_shell`, or of the tool `name`, in a workspace that holds `files`. */
export async function judgeUnder(
  named: string | JsonObject,
  { name = "run_shell", feature = undefined as string | undefined, files = [] as string[], usesPowerShell = false } =
    {},
): Promise<Judge> {
  const policy = await loadPolicy({ named });
  const subject = { ...tool(name, "DESTRUCTIVE", "EXTERNAL"), usesPowerShell };
  await prepareToDecide(policy, subject, { command: "true" }, feature);
  const exists = (path: string) => files.includes(path);
  return (command, more = {}) => {
    const paths = new Map(typeof more.cwd === "string" ? [[more.cwd, more.cwd]] : []);
    return decide(policy, subject, { args: { command, ...more }, paths, exists }, feature);
  };
}

/** A policy with a rule for each pattern. All else asks beside APPROVE rules, and is approved beside the others. */
export function withRules(permission: Permission, ...patterns: string[]): JsonObject {
  const rules = patterns.map((command) => ({ when: { command }, permission }));
  return { preset: permission === "APPROVE" ? "cautious" : "yolo", rules };
}

export function assertAll(judge: Judge, permission: Permission, lines: string[]): void {
  assert.deepEqual(lines.filter((line) => judge(line).permission !== permission), [], `These are not ${permission}`);
}
