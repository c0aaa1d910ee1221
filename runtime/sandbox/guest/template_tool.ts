import type { ToolContext } from "../../authoring/context.ts";
import { readBody } from "../../authoring/read_body.ts";
import { runShell } from "../../authoring/run_shell.ts";
import { type JsonObject, own } from "../../shared/json.ts";
import { withDefaults } from "../../shared/schema/values.ts";
import { type ShellTemplate, type Template, variableOf } from "../../shared/template.ts";
import { requestOf } from "./template_request.ts";

const BODY_BYTES = 40_000;

/** The definition that carries a template out. The host has checked the arguments against `inputSchema`. */
export function templateTool(template: Template, inputSchema: JsonObject): JsonObject {
  return {
    async execute(given: JsonObject, { signal }: ToolContext) {
      const args = withDefaults(inputSchema, given) as JsonObject;
      if (template.kind === "shell") return await shell(template, args);
      const { url, ...init } = requestOf(template, args, (name) => Deno.env.get(name));
      const response = await fetch(url, { ...init, signal });
      const { text, ...about } = await readBody(response, BODY_BYTES);
      return { status: response.status, ...about, body: text };
    },
  };
}

function shell({ script, params, timeoutMs }: ShellTemplate, args: JsonObject) {
  const given = params.map((name, index) => ({ index, value: own(args, name) })).filter(({ value }) =>
    value !== undefined
  );
  const assignments = given.map(({ index }, position) => `${variableOf(index)}=\${${position + 1}}; `).join("");
  return runShell(`${assignments}set --; ${script}`, { args: given.map(({ value }) => String(value)), timeoutMs });
}
