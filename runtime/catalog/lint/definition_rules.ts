import type { Manifest } from "../../core/manifest.ts";
import type { Fault } from "./finding.ts";

export function* definitionFaults(manifest: Manifest): Generator<Fault> {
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
  if (annotations.stateful && classification !== "DESTRUCTIVE" && !annotations.idempotent) {
    yield {
      rule: "stateful_without_governance",
      message: "It is stateful, so a repeated call may do harm. Make it DESTRUCTIVE, or set annotations.idempotent.",
    };
  }
}
