import type { Rendered } from "./blocks.ts";
import type { Format } from "./destination.ts";

/** Each library is loaded only for its own format, and none to describe the tool. */
const WRITERS = {
  pdf: () => import("./pdf.ts"),
  docx: () => import("./docx.ts"),
  pptx: () => import("./pptx.ts"),
};

export async function render(
  format: Format,
  title: string,
  content: string,
): Promise<Rendered & { warnings: string[] }> {
  const { parse } = await import("./parse.ts");
  const { document, hasTitle, warnings } = parse(title, content);
  if (format === "md") {
    const heading = hasTitle ? "" : `# ${title.replace(/[\\`*_[\]<>&#~]/g, "\\$&")}\n\n`;
    return { bytes: new TextEncoder().encode(heading + content + (content.endsWith("\n") ? "" : "\n")), warnings: [] };
  }
  const rendered = await (await WRITERS[format]()).write(document);
  return { ...rendered, warnings: [...warnings, ...rendered.warnings ?? []] };
}
