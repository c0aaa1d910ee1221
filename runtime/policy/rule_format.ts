// The format of a policy's `rules` and `tests`.
import { textGlob } from "../core/glob.ts";
import { CLASSIFICATIONS } from "../core/manifest.ts";
import { messageOf } from "../core/result.ts";
import { workspaceGlob } from "./pattern_format.ts";
import type { Permission } from "./policy.ts";
import {
  defineShape,
  described,
  jsonObject,
  list,
  located,
  mismatch,
  oneOf,
  prose,
  SCALAR_SCHEMA,
  section,
  type Shape,
  table,
  text,
} from "./shape.ts";
import { nameOf, refuse } from "./source.ts";
import { urlMatcher } from "./urls.ts";

export const permission = oneOf<Permission>(["APPROVE", "ASK_USER", "DENY"], { allow: "APPROVE", ask: "ASK_USER" });

const AS_A_LIST = `Write several as a list: ["one", "another"].`;

/** One value, or a list of alternatives. An empty list is refused, since it could mean "any" or "none". */
function alternatives<T>(shape: Shape<T>): Shape<T[]> {
  const schema = { anyOf: [shape.schema, { type: "array", items: shape.schema, minItems: 1 }] };
  return defineShape(schema, (source) => {
    if (source.kind !== "list") return [shape(source)];
    if (source.items.length === 0) refuse(source.at, `${nameOf(source.at)} is an empty list, which nothing matches.`);
    return source.items.map((item) => shape(item));
  });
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

/** A comma and a space outside braces most likely mean a list that was written without its brackets. */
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

const pattern = defineShape(SCALAR_SCHEMA, (source) => {
  if (source.kind === "map") mismatch(source, "a glob or a literal", ` Name a nested argument with dots: "a.b".`);
  return source.kind === "scalar" && source.text === "" ? "" : patternText(source);
});

const conditions = table({ identity: (name) => name, problem: argumentNameProblem }, alternatives(pattern));

function argumentNameProblem(name: string): string | undefined {
  if (name.trim() === "") return "Name an argument.";
  if (/:\S/.test(name)) return "Put a space after the colon.";
}

const when = defineShape({ ...conditions.schema, minProperties: 1 }, (source) => {
  const read = conditions(source);
  // An empty `when` usually comes from wrong indentation, and would make the rule match every call.
  return read.length > 0 ? read : refuse(source.at, `${nameOf(source.at)} names no argument. Add one, or remove it.`);
});

const changedPath = defineShape(workspaceGlob.schema, (source) => {
  const glob = workspaceGlob(source);
  return listProblem(glob) ? mismatch(source, "one glob", ` ${AS_A_LIST}`) : glob;
});

const category = text("a category", (name) => /[*?]/.test(name) ? "Patterns do not work here." : listProblem(name));

/** Free text, joined into one line. */
const oneLine = defineShape(prose.schema, (source) => prose(source).replace(/\s+/g, " ").trim());

const ruleFields = section({
  tool: described("Tool names or globs.", alternatives(toolGlob)),
  classification: described(
    "APPROVE needs every class that a tool draws on; the others need one.",
    alternatives(oneOf(CLASSIFICATIONS)),
  ),
  category: described("Tool categories.", alternatives(category)),
  when: described(
    "Argument names, dotted for nested ones, each with a glob, a literal or a list of alternatives. All must match.",
    when,
  ),
  changes: described("Globs for the paths that a call changes, whichever tool does it.", alternatives(changedPath)),
  permission,
  reason: described("Shown with the decision.", oneLine),
});

/** A rule needs at least one of these keys. */
const SELECTORS = ["tool", "classification", "category", "when", "changes"] as const;

const ruleSchema = {
  ...ruleFields.schema,
  required: ["permission"],
  anyOf: SELECTORS.map((key) => ({ required: [key] })),
};

const rule = defineShape(ruleSchema, (source) => {
  const { permission, ...rest } = ruleFields(source);
  if (!permission) refuse(source.at, `${nameOf(source.at)} has no permission. Add APPROVE, ASK_USER or DENY.`);
  if (!SELECTORS.some((key) => rest[key])) {
    refuse(source.at, `${nameOf(source.at)} does not say which calls it is for. For all, add tool: "*".`);
  }
  return { ...rest, permission };
});

export const rules = list(located(rule));

const testFields = section({
  name: oneLine,
  tool: text("a tool's name"),
  args: jsonObject,
  feature: text("a feature's name"),
  expect: permission,
});

const test = defineShape({ ...testFields.schema, required: ["tool", "expect"] }, (source) => {
  const { tool, expect, ...rest } = testFields(source);
  if (!tool) refuse(source.at, `${nameOf(source.at)} has no tool. Add the name of the one to test.`);
  if (!expect) refuse(source.at, `${nameOf(source.at)} has no expect. Add APPROVE, ASK_USER or DENY.`);
  return { ...rest, tool, expect };
});

export const tests = list(located(test));
