// The rules of `toolcrib lint`: for a tool's definition, then for its input schema, then for its code.
import { isObject, type JsonSchema } from "../core/json.ts";
import { type Manifest, PATH_FORMAT } from "../core/manifest.ts";
import { alternativesOf, propertiesOf, referent, schemasIn, valuesOf } from "../core/schema/branches.ts";
import { didYouMean } from "../core/wording.ts";
import { isTemplateFile } from "../sandbox/sources.ts";
import { codeOnly } from "./code_only.ts";
import type { Tool } from "./tool.ts";

/** Scripts and waivers name these, so an id never changes. */
export const RULES = [
  "load_error",
  "missing_description",
  "missing_output_schema",
  "undescribed_parameter",
  "non_strict_object",
  "inexpressible_refinement",
  "unportable_schema",
  "unportable_name",
  "path_without_path_arg",
  "exceeds_classification",
  "secret_not_sensitive",
  "stateful_without_governance",
  "invalid_waiver",
] as const;

export type Rule = typeof RULES[number];

export interface Finding {
  rule: Rule;
  file: string;
  /** Absent if the file did not load. */
  tool?: string;
  /** Only where the rule looks at source text. */
  line?: number;
  message: string;
}

/** A finding, before it is tied to its tool. */
type Fault = Omit<Finding, "file" | "tool">;

/** What is wrong with a tool, judged from its manifest and the text of its file. No tool code runs. */
export function lintTool({ manifest, file }: Pick<Tool, "manifest" | "file">, source: string): Finding[] {
  const faults = [
    ...definitionFaults(manifest),
    ...schemaFaults(manifest),
    ...isTemplateFile(file) ? [] : codeFaults(manifest, source),
  ];
  return withoutWaived(faults, source).map((fault) => ({ file, tool: manifest.name, ...fault }));
}

const WAIVER = /(?:^|\s)(?:\/\/|#) ?toolcrib-lint-ignore\b[ \t]*(\w*)[ \t:-]*(.*)/;

/** A waiver covers its whole file, as most findings have no line. One without a reason waives nothing. */
function withoutWaived(faults: Fault[], source: string): Fault[] {
  const waived = new Set<string>();
  const invalid: Fault[] = [];
  source.split("\n").forEach((text, index) => {
    const [found, rule, reason] = WAIVER.exec(text) ?? [];
    if (found === undefined) return;
    const refuse = (message: string) => invalid.push({ rule: "invalid_waiver", line: index + 1, message });
    if (!RULES.some((known) => known === rule)) refuse(`There is no rule "${rule}".${didYouMean(rule, [...RULES])}`);
    else if (!reason?.trim()) refuse(`Give a reason: "toolcrib-lint-ignore ${rule}: why it does not apply".`);
    else waived.add(rule);
  });
  return [...faults.filter(({ rule }) => !waived.has(rule)), ...invalid];
}

/** Cursor takes 60 characters for a server's name and a tool's together. */
const LONGEST_NAME = 60 - "toolcrib".length;

function* definitionFaults(manifest: Manifest): Generator<Fault> {
  const { name, description, outputSchema, classification, annotations } = manifest;
  if (description.trim() === "") {
    yield { rule: "missing_description", message: "It has no description. Say what it does, and when to call it." };
  }
  if (!outputSchema) {
    yield { rule: "missing_output_schema", message: "It has no outputSchema, so its result is unchecked and untyped." };
  }
  if (/^\d/.test(name)) {
    yield {
      rule: "unportable_name",
      message: `Some model APIs refuse the name "${name}". Start it with a letter or "_".`,
    };
  }
  if (name.length > LONGEST_NAME) {
    yield {
      rule: "unportable_name",
      message:
        `Clients put the server's name before a tool's, and may then drop it. Use up to ${LONGEST_NAME} characters.`,
    };
  }
  if (annotations.stateful && classification !== "DESTRUCTIVE" && !annotations.idempotent) {
    yield {
      rule: "stateful_without_governance",
      message: "It is stateful, so a repeated call may do harm. Make it DESTRUCTIVE, or set annotations.idempotent.",
    };
  }
}

/** One argument, with every schema that applies to it through unions, `allOf` and references. */
interface Argument {
  /** Dotted, with `[]` for a list's items. Empty for the arguments as a whole. */
  path: string;
  schemas: JsonSchema[];
  recursive?: boolean;
}

const PATH_WORD = /(^|_)(path|file|filename|filepath|dir|directory|directorie|folder)s?$/;
const SECRET_WORD =
  /(^|_)(password|passwd|passphrase|secret|token|credentials?|authorization|(api|access|private|secret)_?key)$/;
const CURSOR_WORD = /(^|_)(page|next|continuation|sync)_token$/;
const UNPORTABLE = ["not", "if", "allOf", "patternProperties", "prefixItems", "dependentSchemas", "dependentRequired"];

function* schemaFaults({ inputSchema, sensitive }: Manifest): Generator<Fault> {
  for (const argument of argumentsIn(inputSchema, "", [inputSchema], [])) {
    yield* shapeFaults(argument);
    if (argument.path !== "" && !argument.path.endsWith("[]")) yield* namedFaults(argument, inputSchema, sensitive);
  }
}

function* shapeFaults({ path, schemas, recursive }: Argument): Generator<Fault> {
  const subject = path ? `"${path}"` : "The input";
  const isOpen = (schema: JsonSchema) =>
    (path === "" ? schema.type === "object" && alternativesOf(schema).length === 0 : "properties" in schema) &&
    schema.additionalProperties !== false && Object.keys(Object(schema.additionalProperties)).length === 0;
  if (schemas.some(isOpen)) {
    yield {
      rule: "non_strict_object",
      message: `${subject} lets a misspelt field pass. Use z.strictObject, or "additionalProperties": false.`,
    };
  }
  const unportable = [
    ...UNPORTABLE.filter((keyword) => schemas.some((schema) => keyword in schema)).map((keyword) => `"${keyword}"`),
    ...recursive ? ["a reference to itself"] : [],
    ...path === "" && schemas.some((schema) => alternativesOf(schema).length > 0) ? ["a union at its root"] : [],
    ...schemas.some(({ type, items, prefixItems }) => type === "array" && !items && !prefixItems)
      ? ['a list without "items"']
      : [],
  ];
  if (unportable.length > 0) {
    const features = unportable.join(" and ");
    yield {
      rule: "unportable_schema",
      message: `${subject} has ${features}, which not every model API takes. Use plain objects and lists.`,
    };
  }
}

function* namedFaults({ path, schemas }: Argument, root: JsonSchema, sensitive: string[]): Generator<Fault> {
  const name = path.slice(path.lastIndexOf(".") + 1);
  const words = name.replace(/([a-z\d])([A-Z])/g, "$1_$2").replaceAll("-", "_").toLowerCase();
  const texts = [...schemas, ...expand(root, itemsOf(schemas))]
    .filter((schema) => [schema.type].flat().includes("string") && !valuesOf(schema));
  const isTag = schemas.some((schema) => "const" in schema);
  if (!isTag && !schemas.some(({ description }) => typeof description === "string" && description.trim())) {
    yield { rule: "undescribed_parameter", message: `"${path}" has no description. Say what a caller should give.` };
  }
  if (!/^[A-Za-z_][\w-]{0,63}$/.test(name)) {
    yield {
      rule: "unportable_name",
      message: `Some model APIs refuse the argument name "${name}". Use up to 64 letters, digits and "_".`,
    };
  }
  if (PATH_WORD.test(words) && texts.some(({ format }) => format !== PATH_FORMAT)) {
    yield {
      rule: "path_without_path_arg",
      message:
        `"${path}" looks like a path, but the gate does not check it as one. Use pathArg(), or "type: path" in a template.`,
    };
  }
  const isHidden = sensitive.some((field) => plain(path).includes(plain(field)));
  if (SECRET_WORD.test(words) && !CURSOR_WORD.test(words) && texts.length > 0 && !isHidden) {
    yield { rule: "secret_not_sensitive", message: `"${path}" looks like a secret. Mark it as sensitive.` };
  }
}

/** A dotted name, spelt as loosely as the audit log matches it. */
function plain(path: string): string {
  return `.${path.toLowerCase().replace(/\[[\d*]*\]|[-_ ]/g, "")}.`;
}

function* argumentsIn(root: JsonSchema, path: string, given: JsonSchema[], above: JsonSchema[]): Generator<Argument> {
  const all = expand(root, given);
  const schemas = all.filter((schema) => !above.includes(schema));
  yield { path, schemas, recursive: schemas.length < all.length };
  const inside = [...above, ...schemas];
  const fields = Map.groupBy(schemas.flatMap((schema) => Object.entries(propertiesOf(schema))), ([name]) => name);
  for (const [name, entries] of fields) {
    const own = entries.map(([, schema]) => schema).filter(isObject);
    yield* argumentsIn(root, path ? `${path}.${name}` : name, own, inside);
  }
  if (itemsOf(schemas).length > 0) yield* argumentsIn(root, `${path}[]`, itemsOf(schemas), inside);
}

function itemsOf(schemas: JsonSchema[]): JsonSchema[] {
  return schemas.map(({ items }) => items).filter(isObject);
}

function expand(root: JsonSchema, given: JsonSchema[]): JsonSchema[] {
  const found = new Set(given);
  for (const schema of found) {
    const target = typeof schema.$ref === "string" ? referent(root, schema.$ref) : undefined;
    for (const part of [...alternativesOf(schema), ...schemasIn(schema.allOf), ...target ? [target] : []]) {
      found.add(part);
    }
  }
  return [...found];
}

/** A call in a tool's code, whether the manifest allows it, and what the manifest would need. */
type Reach = [call: RegExp, isAllowed: boolean, needs: string];

// No parser runs on a tool's text in the host, so these rules see only what is written plainly.
const REFINEMENT = /\.(refine|superRefine|check)(?=\()|\bz\.(custom|instanceof|date|bigint|map|set)(?=[(<])/g;

function* codeFaults(manifest: Manifest, source: string): Generator<Fault> {
  const code = codeOnly(source);
  const lineAt = (index: number) => code.slice(0, index).split("\n").length;
  for (const [call, isAllowed, needs] of reachesOf(manifest, code.includes("cacheDir"))) {
    const found = isAllowed ? null : call.exec(code);
    if (!found) continue;
    const message = `It uses ${found[0]}, which will be refused: that needs ${needs}.`;
    yield { rule: "exceeds_classification", line: lineAt(found.index), message };
  }
  const refinement = manifest.refined ? code.matchAll(REFINEMENT).next().value : undefined;
  if (refinement) {
    yield {
      rule: "inexpressible_refinement",
      line: lineAt(refinement.index),
      message: `JSON Schema cannot express ${refinement[0]}(), so a model never sees that rule. ` +
        "Use a built-in check, or state the rule in a description and waive this.",
    };
  }
}

/** Any tool may write and remove in its `cacheDir`, so raw calls prove nothing in a tool that names it. */
function reachesOf({ classification, permissions, preview }: Manifest, usesCache: boolean): Reach[] {
  const declares = (key: "net" | "run" | "env" | "call") => (permissions[key]?.length ?? 0) > 0;
  const isExternal = classification === "EXTERNAL";
  const writes = isExternal ? permissions.workspace === "write" : classification !== "READ";
  const removes = classification === "DESTRUCTIVE";
  const toWrite = isExternal ? 'permissions.workspace: "write"' : "WRITE";
  return [
    [
      /\bfiles\.(read|readText|streamText|list|walk|stat|exists|hash)(?=\()/,
      !isExternal || permissions.workspace !== undefined,
      "permissions.workspace",
    ],
    [/\bfiles\.(write|writeText|mkdir|copy)(?=\()/, writes, toWrite],
    [/\bfiles\.(move|remove)(?=\()/, removes, "DESTRUCTIVE"],
    [
      /\bDeno\.(writeTextFile|writeFile|mkdir|copyFile|create|truncate)(Sync)?(?=\()/,
      usesCache || (writes && !preview),
      writes ? "a tool without preview" : toWrite,
    ],
    [/\bDeno\.(remove|rename)(Sync)?(?=\()/, usesCache || (removes && !preview), "DESTRUCTIVE, without preview"],
    [
      /(?<![\w.])(ctx\.)?fetch(?=\()|\bnew WebSocket\b|\bDeno\.connect(Tls)?\b/,
      declares("net"),
      "EXTERNAL and permissions.net",
    ],
    [/\bDeno\.Command\b|\brunShell(?=\()/, declares("run"), "permissions.run"],
    [/\bDeno\.env\.get\b/, declares("env") || declares("run"), "permissions.env"],
    [/\bctx\.call(?=[(<])/, declares("call"), "permissions.call"],
  ];
}
