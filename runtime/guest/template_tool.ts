import type { JsonObject } from "../core/json.ts";
import { type ShellTemplate, type Template, variableOf } from "../core/manifest.ts";
import { withDefaults } from "../core/schema/branches.ts";
import type { ToolContext } from "../sdk/context.ts";
import { readBody } from "../sdk/read_body.ts";
import { runShell } from "../sdk/run_shell.ts";
import { requestOf } from "./template_request.ts";
import { shellValuesOf } from "./template_values.ts";

const BODY_BYTES = 40_000;

/** The definition that carries a template out. The host has checked the arguments against `inputSchema`. */
export function templateTool(template: Template, inputSchema: JsonObject): JsonObject {
  return {
    async execute(given: JsonObject, { signal }: ToolContext) {
      const args = withDefaults(inputSchema, given) as JsonObject;
      if (template.kind === "shell") return await shell(template, args, withDefaults(inputSchema, {}) as JsonObject);
      const { url, ...init } = requestOf(template, args, (name) => Deno.env.get(name));
      const response = await fetch(url, { ...init, signal });
      const { text, ...about } = await readBody(response, BODY_BYTES);
      return { status: response.status, ...about, body: text };
    },
  };
}

function shell(template: ShellTemplate, args: JsonObject, defaults: JsonObject) {
  const values = shellValuesOf(template, args, defaults);
  const given = template.params.filter((name) => values.has(name));
  const assignments = given.map((name, at) => `${variableOf(template.params.indexOf(name))}=\${${at + 1}}; `);
  return runShell(`${assignments.join("")}set --; ${template.script}`, {
    args: given.map((name) => values.get(name)!),
    timeoutMs: template.timeoutMs,
  });
}
