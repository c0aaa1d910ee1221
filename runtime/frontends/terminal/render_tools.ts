import { isStringList, type JsonSchema } from "../../core/json.ts";
import { printableLine } from "../../core/printable.ts";
import type { ToolInfo, ToolReport } from "../../workspace/tool_list.ts";
import type { Palette } from "./palette.ts";
import { textLines } from "./render_data.ts";
import { itemsOf, listedValues, propertiesOf, typesOf } from "./schema_shape.ts";
import { indent, table } from "./table.ts";

export function renderToolList(tools: readonly ToolInfo[], paint: Palette, columns = Infinity): string[] {
  const rows = tools.map(({ name, classification, permission, description }) =>
    [name, classification, permission, firstSentence(description)].map(printableLine)
  );
  const [head, ...body] = table([["TOOL", "CLASS", "PERMISSION", "DESCRIPTION"], ...rows], columns);
  return [paint.dim(head), ...body];
}

export function renderToolReport(tool: ToolReport, paint: Palette): string[] {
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
