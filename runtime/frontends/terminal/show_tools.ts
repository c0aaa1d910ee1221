import { isStringList, type JsonSchema } from "../../core/json.ts";
import { printableLine } from "../../core/printable.ts";
import type { Host } from "../../host/host.ts";
import type { ToolInfo, ToolReport } from "../../workspace/tool_list.ts";
import { indent, table } from "./layout.ts";
import { columnsOf, type Palette, print, remark, stdoutPalette } from "./output.ts";
import { renderJson, textLines } from "./render.ts";
import { itemsOf, listedValues, propertiesOf, typesOf } from "./schema_shape.ts";

/** Prints the tool list. The caller must first await `host.settled()`. */
export function showToolList(host: Host, { json = false } = {}): void {
  const tools = host.list();
  if (json) print(renderJson(tools));
  else if (tools.length === 0) remark(`The policy (${host.policyLabel}) leaves no tool to list.`);
  else print(renderToolList(tools, stdoutPalette, columnsOf(Deno.stdout)).join("\n"));
}

export async function showTool(host: Host, name: string, { json = false } = {}): Promise<void> {
  const report = await host.describe(name);
  print(json ? renderJson(report) : renderToolReport(report, stdoutPalette).join("\n"));
}

function renderToolList(tools: readonly ToolInfo[], paint: Palette, columns = Infinity): string[] {
  const rows = tools.map((tool) =>
    [tool.name, tool.classification, tool.permission, markOf(tool) + firstSentence(tool.description)].map(printableLine)
  );
  const [head, ...body] = table([["TOOL", "CLASS", "PERMISSION", "DESCRIPTION"], ...rows], columns);
  return [paint.dim(head), ...body];
}

function markOf({ confined, unenforced }: ToolInfo): string {
  if (confined === false) return "(unconfined) ";
  return unenforced ? "(counts as DESTRUCTIVE and EXTERNAL) " : "";
}

function renderToolReport(tool: ToolReport, paint: Palette): string[] {
  const section = (title: string, lines: string[]) =>
    lines.length === 0 ? [] : ["", paint.bold(title), ...indent(lines.map(printableLine))];
  const { timeoutMs, memoryMb, outputBytes } = tool.limits;
  const inputs = fieldLines(tool.inputSchema);
  return [
    `${paint.bold(printableLine(tool.name))} (${tool.classes.join(", ")})`,
    ...indent(textLines(tool.description)),
    ...section("Arguments", inputs.length > 0 ? inputs : ["none"]),
    ...section("Returns", tool.outputSchema ? outputLines(tool.outputSchema) : []),
    ...section("Permission", [`${tool.permission}: ${tool.reason}`]),
    ...section("Grants", tool.grants),
    ...section("Limits", [`${timeoutMs / 1000} s, ${memoryMb} MB of memory, ${outputBytes} bytes of output`]),
    ...section("File", [tool.file]),
    ...section("Flags", tool.flags),
  ];
}

function firstSentence(text: string): string {
  return text.trim().split(/\r?\n|(?<=\.) (?=\p{Lu})/u, 1)[0];
}

function outputLines(schema: JsonSchema): string[] {
  const fields = fieldLines(schema);
  return fields.length > 0 ? fields : [typeName(schema)];
}

function fieldLines(schema: JsonSchema): string[] {
  return table(fieldRows(schema, "").map((row) => row.map(printableLine)));
}

function fieldRows(schema: JsonSchema, prefix: string): string[][] {
  const required = isStringList(schema.required) ? schema.required : [];
  return Object.entries(propertiesOf(schema)).flatMap(([name, field]) => {
    const notes = [
      typeof field.description === "string" ? field.description.replace(/\s+/g, " ") : "",
      "default" in field ? `(default: ${JSON.stringify(field.default)})` : "",
    ];
    return [
      [prefix + name + (required.includes(name) ? "" : "?"), typeName(field), notes.join(" ").trim()],
      ...fieldRows(field, `${prefix}${name}.`),
      ...fieldRows(itemsOf(field), `${prefix}${name}[].`),
    ];
  });
}

function typeName(schema: JsonSchema): string {
  const listed = listedValues(schema);
  if (listed.length > 0) return listed.map((value) => JSON.stringify(value)).join(" | ");
  const names = [...typesOf(schema)].map((type) => {
    if (type !== "array") return type;
    const item = typeName(itemsOf(schema));
    return item.includes(" | ") ? `(${item})[]` : `${item}[]`;
  });
  return names.join(" | ") || "any";
}
