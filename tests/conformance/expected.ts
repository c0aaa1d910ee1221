// What does not pass, and why: a whole scenario, or one `scenario:check`. A warning counts as not passing.

const NO_TASKS = "The tasks extension is not declared.";
const ONLY_FORMS = "It needs a tool that uses the client's sampling or roots. A sandboxed tool can reach neither.";
const PORTABLE =
  "Input schemas are published with references inlined, root unions merged and no $schema, for model APIs.";

const because = (reason, ...names) => Object.fromEntries(names.map((name) => [name, reason]));

const BOTH = {
  ...because(
    PORTABLE,
    "json-schema-2020-12:json-schema-2020-12-$schema",
    "json-schema-2020-12:json-schema-2020-12-$defs",
  ),
};

export const EXPECTED = {
  2025: {
    ...BOTH,
    ...because(
      "The resources capability is declared without `subscribe`.",
      "resources-subscribe",
      "resources-unsubscribe",
    ),
    ...because(ONLY_FORMS, "tools-call-sampling"),
    ...because(
      "Streams cannot be resumed, which is optional: a disconnect cancels the call.",
      "server-sse-polling:server-sse-priming-event",
      "server-sse-polling:server-sse-retry-field",
    ),
  },
  2026: {
    ...BOTH,
    ...because(
      "It needs a prompt that shows a form, which is optional. A skill takes only its arguments.",
      "input-required-result-non-tool-request",
    ),
    ...because(
      PORTABLE,
      "json-schema-2020-12:sep-2106-composition-keywords-preserved",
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
    ...because(
      'It wants the form under its own fixture\'s key, "user_name". A server chooses its keys, and ours is "form".',
      "input-required-result-basic-elicitation:sep-2322-elicitation-incomplete",
    ),
    ...because(
      "It sends an answer without a requestState, which is ignored so that a client cannot approve in advance.",
      "input-required-result-ignore-extra-params",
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
