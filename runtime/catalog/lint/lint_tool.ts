import { isTemplateFile } from "../sources.ts";
import type { Tool } from "../tool.ts";
import { codeFaults } from "./code_rules.ts";
import { definitionFaults } from "./definition_rules.ts";
import type { Finding } from "./finding.ts";
import { schemaFaults } from "./schema_rules.ts";
import { withoutWaived } from "./waivers.ts";

/** What is amiss with a tool, judged from its manifest and the text of its file. No tool code runs. */
export function lintTool({ manifest, file }: Pick<Tool, "manifest" | "file">, source: string): Finding[] {
  const faults = [
    ...definitionFaults(manifest),
    ...schemaFaults(manifest),
    ...isTemplateFile(file) ? [] : codeFaults(manifest, source),
  ];
  return withoutWaived(faults, source).map((fault) => ({ file, tool: manifest.name, ...fault }));
}
