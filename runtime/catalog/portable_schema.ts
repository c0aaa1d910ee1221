import { canonicalJson, isObject, type JsonSchema } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { PATH_FORMAT } from "../core/manifest.ts";
import { alternativesOf, propertiesOf, referent, requiredOf, schemasIn, valuesOf } from "../core/schema/branches.ts";
import { mapSubschemas } from "../core/schema/rewrite.ts";

const UNPUBLISHED = ["$schema", "$id", "$defs", "definitions"];
const SAME_VALUE = ["anyOf", "oneOf", "allOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];

/**
 * The schema with references inlined, as model APIs need it; where it refers to itself it allows anything. Throws if
 * checking a value against the original could take unbounded time.
 */
export function portable(root: JsonSchema): JsonSchema {
  let nodes = 0;
  // `open` holds the schemas being inlined. `idle` holds those of them that apply to the same value, with no step into
  // a property or an item since: a reference to one of those would loop for ever.
  const inline = (schema: JsonSchema, open: JsonSchema[], idle: JsonSchema[]): JsonSchema => {
    if (++nodes > LIMITS.schemaNodes) throw new Error(`it has more than ${LIMITS.schemaNodes} parts`);
    const { $ref, ...rest } = schema;
    if ("$recursiveRef" in rest || "$dynamicRef" in rest) throw new Error("dynamic references are not supported");
    for (const keyword of UNPUBLISHED) delete rest[keyword];
    if (rest.format === PATH_FORMAT) delete rest.format;
    // zod bounds every integer by what a double holds, which tells a model nothing.
    if (rest.maximum === Number.MAX_SAFE_INTEGER) delete rest.maximum;
    if (rest.minimum === Number.MIN_SAFE_INTEGER) delete rest.minimum;
    // Some clients take an empty schema for a mistake.
    if (canonicalJson(rest.additionalProperties ?? null) === "{}") rest.additionalProperties = true;
    if (isObject(rest.properties)) {
      rest.properties = Object.fromEntries(Object.entries(rest.properties).map(([key, one]) => [key, asObject(one)]));
    }
    if (rest.items === true) rest.items = {};
    const own = mapSubschemas(rest, (inner, keyword) => inline(inner, open, SAME_VALUE.includes(keyword) ? idle : []));
    if ($ref === undefined) return own;
    const target = referent(root, String($ref));
    if (!target) throw new Error(`the reference ${JSON.stringify($ref)} leads to nothing in it`);
    if (idle.includes(target)) throw new Error(`the reference ${JSON.stringify($ref)} leads back to itself`);
    if (open.includes(target)) return { ...target.type ? { type: target.type } : {}, ...own };
    return { ...inline(target, [...open, target], [...idle, target]), ...own };
  };
  return inline(root, [root], [root]);
}

/** Some clients drop a whole list of tools for one property whose schema is `true` or `false`. */
function asObject(schema: unknown): unknown {
  if (typeof schema !== "boolean") return schema;
  return schema ? {} : { not: {} };
}

/** A portable schema as one object. A union at the root makes some APIs reject the whole request, so it is merged. */
export function asOneObject(schema: JsonSchema): JsonSchema {
  const { anyOf: _anyOf, oneOf: _oneOf, allOf, ...base } = schema;
  if (base.type !== undefined && base.type !== "object") throw new Error("it must describe an object");
  const parts = schemasIn(allOf).map(asOneObject);
  const alternatives = alternativesOf(schema).map(asOneObject);
  const all = [base, ...parts, ...alternatives];
  const names = new Set(all.flatMap((one) => Object.keys(propertiesOf(one))));
  const required = new Set([
    ...[base, ...parts].flatMap(requiredOf),
    ...requiredOf(alternatives[0] ?? {}).filter((name) => alternatives.every((one) => requiredOf(one).includes(name))),
  ]);
  const isClosed = alternatives.length > 0 && alternatives.every((one) => one.additionalProperties === false);
  return {
    type: "object",
    ...base,
    properties: Object.fromEntries([...names].map((name) => [name, merged(all.map((one) => propertiesOf(one)[name]))])),
    ...required.size > 0 && { required: [...required] },
    ...isClosed && { additionalProperties: false },
  };
}

function merged(candidates: (JsonSchema | undefined)[]): JsonSchema {
  const present = candidates.filter((schema) => schema !== undefined);
  const distinct = [...new Map(present.map((schema) => [canonicalJson(schema), schema])).values()];
  if (distinct.length === 1) return distinct[0];
  const descriptions = new Set(distinct.flatMap(({ description }) => description ? [description] : []));
  const about = descriptions.size > 0 ? { description: [...descriptions].join("; ") } : {};
  const bare = distinct.map(({ description: _description, ...rest }) => rest);
  if (new Set(bare.map(canonicalJson)).size === 1) return { ...bare[0], ...about };
  if (!bare.every((schema) => valuesOf(schema) && schema.type === bare[0].type)) return { anyOf: bare, ...about };
  return { type: bare[0].type, enum: [...new Set(bare.flatMap((schema) => valuesOf(schema)!))], ...about };
}
