import { isObject, type JsonSchema } from "../../core/json.ts";
import { type Manifest, PATH_FORMAT } from "../../core/manifest.ts";
import { alternativesOf, propertiesOf, referent, schemasIn, valuesOf } from "../../core/schema/branches.ts";
import type { Fault } from "./finding.ts";

/** One argument, with every schema that speaks of it: alternatives, parts and referents. */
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

export function* schemaFaults({ inputSchema, sensitive }: Manifest): Generator<Fault> {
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
    yield {
      rule: "unportable_schema",
      message: `${subject} has ${
        unportable.join(" and ")
      }, which not every model API takes. Use plain objects and lists.`,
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
