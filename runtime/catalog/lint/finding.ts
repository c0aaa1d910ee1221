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
export type Fault = Omit<Finding, "file" | "tool">;
