import type { JsonSchema } from "../json.ts";
import { PATH_FORMAT } from "../manifest.ts";
import { mapSubschemas } from "./rewrite.ts";

/** Checks whose time a tool's author or caller could make unbounded. Only the tool's own process runs them. */
const SLOW = ["pattern", "patternProperties", "format", "uniqueItems"];

/** Keywords under which a looser part could make the whole stricter. */
const INVERTING = ["not", "if", "then", "else", "maxContains", "unevaluatedProperties"];

/** A schema that the host can check in bounded time. It accepts all that `root` does, and perhaps more. */
export function structureOf(root: JsonSchema, alsoWithout: string[] = []): JsonSchema {
  let loosened = false;
  const strip = (schema: JsonSchema): JsonSchema => {
    const kept = mapSubschemas(schema, strip);
    if ("patternProperties" in kept) delete kept.additionalProperties;
    for (const keyword of [...SLOW, ...alsoWithout].filter((keyword) => keyword in kept)) {
      loosened ||= kept[keyword] !== PATH_FORMAT;
      delete kept[keyword];
    }
    return kept;
  };
  const stripped = strip(root);
  return loosened ? monotonic(stripped) : stripped;
}

function monotonic(schema: JsonSchema): JsonSchema {
  const { oneOf, ...kept } = mapSubschemas(schema, monotonic);
  for (const keyword of INVERTING) delete kept[keyword];
  return oneOf && !kept.anyOf ? { ...kept, anyOf: oneOf } : kept;
}
