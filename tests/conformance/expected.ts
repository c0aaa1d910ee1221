// What does not pass, and why: a whole scenario, or one `scenario:check`. A warning counts as not passing.

const NO_RESOURCES = "Resources are declared only with a vault, and are its notes: no tool can add the test:// ones.";
const NO_COMPLETIONS = "The completions capability is not declared.";
const NO_TASKS = "The tasks extension is not declared.";
const ONLY_FORMS = "The server asks clients for forms only, never for sampling or roots.";
const OWN_FORMS = "The scenario dictates a form's fields or key. Tools cannot, so that none can imitate an approval.";
const PORTABLE = "Schemas are published without $schema, references or root unions, which model APIs reject.";

const because = (reason, ...names) => Object.fromEntries(names.map((name) => [name, reason]));

const BOTH = {
  ...because(NO_COMPLETIONS, "completion-complete"),
  ...because(
    NO_RESOURCES,
    "resources-list",
    "resources-read-text",
    "resources-read-binary",
    "resources-templates-read",
  ),
  ...because(
    PORTABLE,
    "json-schema-2020-12:json-schema-2020-12-$schema",
    "json-schema-2020-12:json-schema-2020-12-$defs",
  ),
};

export const EXPECTED = {
  2025: {
    ...BOTH,
    ...because("Resource subscriptions are not declared.", "resources-subscribe", "resources-unsubscribe"),
    ...because(ONLY_FORMS, "tools-call-sampling"),
    ...because(OWN_FORMS, "elicitation-sep1034-defaults", "elicitation-sep1330-enums"),
    ...because(
      "Streams cannot be resumed, which is optional: a disconnect cancels the call.",
      "server-sse-polling:server-sse-priming-event",
      "server-sse-polling:server-sse-retry-field",
    ),
  },
  2026: {
    ...BOTH,
    ...because("A prompt asks for no input beyond its arguments.", "input-required-result-non-tool-request"),
    ...because(
      NO_RESOURCES,
      "caching:sep-2549-resources-list-caching-hints",
      "caching:sep-2549-resources-templates-list-caching-hints",
      "sep-2164-resource-not-found",
    ),
    ...because(
      PORTABLE,
      "json-schema-2020-12:sep-2106-composition-keywords-preserved",
      "json-schema-2020-12:sep-2106-conditional-keywords-preserved",
      "json-schema-2020-12:sep-2106-anchor-keyword-preserved",
    ),
    ...because(
      ONLY_FORMS,
      "input-required-result-basic-sampling",
      "input-required-result-basic-list-roots",
      "input-required-result-multiple-input-requests",
      "input-required-result-capability-check",
      "server-stateless:sep-2575-server-rejects-undeclared-capability",
      "server-stateless:sep-2575-missing-capability-http-400",
    ),
    ...because(OWN_FORMS, "input-required-result-basic-elicitation"),
    ...because(
      "It sends an answer without a requestState, which is ignored so that a client cannot approve in advance.",
      "input-required-result-ignore-extra-params",
    ),
    ...because(
      "Arguments are not mirrored in headers (x-mcp-header), which is optional.",
      "http-custom-header-server-validation",
    ),
    ...because(
      NO_TASKS,
      "tasks-capability-negotiation",
      "tasks-dispatch-and-envelope",
      "tasks-lifecycle",
      "tasks-mrtr-composition",
      "tasks-mrtr-input",
      "tasks-request-headers",
      "tasks-request-state-removal",
      "tasks-required-task-error",
      "tasks-wire-fields",
    ),
  },
};
