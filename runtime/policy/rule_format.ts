import { textGlob } from "../core/glob.ts";
import { CLASSIFICATIONS } from "../core/manifest.ts";
import { messageOf } from "../core/result.ts";
import { workspaceGlob } from "./pattern_format.ts";
import type { Permission } from "./policy.ts";
import { jsonObject, list, located, mismatch, oneOf, section, type Shape, table, text } from "./shape.ts";
import { nameOf, refuse } from "./source.ts";
import { urlMatcher } from "./urls.ts";

export const permission = oneOf<Permission>(["APPROVE", "ASK_USER", "DENY"], { allow: "APPROVE", ask: "ASK_USER" });

const AS_A_LIST = `Write several as a list: ["one", "another"].`;

/** One value, or a list of alternatives. A blank is refused: read as "any" or as "none", it would surprise someone. */
function alternatives<T>(shape: Shape<T>): Shape<T[]> {
  return (source) => {
    if (source.kind !== "list") return [shape(source)];
    if (source.items.length === 0) refuse(source.at, `${nameOf(source.at)} is an empty list, which nothing matches.`);
    return source.items.map((item) => shape(item));
  };
}

function globProblem(glob: string): string | undefined {
  if (glob.startsWith("!")) return `"!" does not negate. For a real "!", write "\\!".`;
  if (/^[“”„‘’].*[“”‘’]$/.test(glob)) return "Its quotes are curly, and would count as part of it. Retype them.";
  if (glob !== glob.trim()) return "Remove the spaces around it.";
  if (glob.endsWith(",")) return "Remove the comma after it.";
  try {
    textGlob(glob);
  } catch (error) {
    return error instanceof RangeError ? "It has too many alternatives; split it into several." : messageOf(error);
  }
}

/** A comma and a space outside braces: a list that lost its brackets. */
function listProblem(typed: string): string | undefined {
  return /, /.test(typed.replace(/\{[^{}]*\}/g, "")) ? AS_A_LIST : undefined;
}

const toolGlob = text("a tool's name or a glob", (glob) => {
  const plain = /^[\w*?[\]!^-]+$/.test(glob.replace(/\{[\w*?,-]*\}/g, "_"));
  return globProblem(glob) ?? (plain ? undefined : AS_A_LIST);
});

const patternText = text("a glob, a literal or a list of them", (pattern) => {
  const problem = globProblem(pattern);
  if (problem || !/^https?:\/\//i.test(pattern) || urlMatcher(pattern, true)) return problem;
  return `Write a URL as "https://host/path/**", with no user name and no "#".`;
});

const pattern: Shape<string> = (source) => {
  if (source.kind === "map") mismatch(source, "a glob or a literal", ` Name a nested argument with dots: "a.b".`);
  return source.kind === "scalar" && source.text === "" ? "" : patternText(source);
};

const conditions = table({
  identity: (name) => name,
  problem: (name) =>
    name.trim() === "" ? "Name an argument." : /:\S/.test(name) ? "Put a space after the colon." : undefined,
}, alternatives(pattern));

const when: typeof conditions = (source) => {
  const read = conditions(source);
  // Most often its arguments are indented wrongly, and the rule would hold for every call.
  return read.length > 0 ? read : refuse(source.at, `${nameOf(source.at)} names no argument. Add one, or remove it.`);
};

const changed: Shape<string> = (source) => {
  const glob = workspaceGlob(source);
  return listProblem(glob) ? mismatch(source, "one glob", ` ${AS_A_LIST}`) : glob;
};

/** Free text, which YAML lets run over several lines. */
const prose: Shape<string> = (source) =>
  source.kind === "scalar" || source.kind === "empty"
    ? (source.kind === "scalar" ? source.text : "").replace(/\s+/g, " ").trim()
    : mismatch(source, "text");

const ruleFields = section({
  tool: alternatives(toolGlob),
  classification: alternatives(oneOf(CLASSIFICATIONS)),
  category: alternatives(
    text("a category", (name) => /[*?]/.test(name) ? "Patterns do not work here." : listProblem(name)),
  ),
  when,
  changes: alternatives(changed),
  permission,
  reason: prose,
});

export const rules = list(located((source) => {
  const { permission, ...rule } = ruleFields(source);
  if (!permission) refuse(source.at, `${nameOf(source.at)} has no permission. Add APPROVE, ASK_USER or DENY.`);
  if (!(rule.tool ?? rule.classification ?? rule.category ?? rule.when ?? rule.changes)) {
    refuse(source.at, `${nameOf(source.at)} does not say which calls it is for. For all, add tool: "*".`);
  }
  return { ...rule, permission };
}));

const testFields = section({
  name: prose,
  tool: text("a tool's name"),
  args: jsonObject,
  feature: text("a feature's name"),
  expect: permission,
});

export const tests = list(located((source) => {
  const { tool, expect, ...test } = testFields(source);
  if (!tool) refuse(source.at, `${nameOf(source.at)} has no tool. Add the name of the one to test.`);
  if (!expect) refuse(source.at, `${nameOf(source.at)} has no expect. Add APPROVE, ASK_USER or DENY.`);
  return { ...test, tool, expect };
}));
