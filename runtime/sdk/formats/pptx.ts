// A presentation as Markdown: each slide's titles, text and tables, and then its speaker's notes.
import {
  type Archive,
  child,
  descendants,
  graphicOf,
  GRAPHICS,
  type Relationship,
  table,
  targetOf,
  type XmlElement,
} from "./archive.ts";
import type { OfficeDocument } from "./document.ts";

type Links = Map<unknown, Relationship>;

/** Placeholders that repeat on every slide. */
const FURNITURE = ["sldNum", "dt", "ftr", "hdr", "sldImg"];

export async function read(archive: Archive, main: string): Promise<OfficeDocument> {
  const parts = await archive.relationships(main);
  const [order] = await Array.fromAsync(archive.elements(main, "sldIdLst"));
  const slides = order?.children ?? [];

  async function* text(number: number) {
    const part = parts.get(slides[number - 1].attributes["r:id"])?.target;
    if (!part) throw new Error(`slide ${number} is missing`);
    const links = await archive.relationships(part);
    for await (const slide of archive.elements(part, "sld")) {
      const isHidden = ["0", "false"].includes(slide.attributes.show ?? "");
      yield `--- Slide ${number}${isHidden ? " (hidden)" : ""} ---\n${shapesOf(slide, links)}`;
    }
    // SmartArt and charts keep their text in parts of their own.
    for (const link of links.values()) if (GRAPHICS.has(link.type)) yield await graphicOf(archive, link);
    for await (const page of archive.elements(targetOf(links, "notesSlide"), "notes")) {
      const notes = shapesOf(page, new Map());
      if (notes) yield `Notes: ${notes}`;
    }
  }
  return { format: "pptx", pages: slides.length, text };
}

function shapesOf(slide: XmlElement, links: Links): string {
  const texts = descendants(slide, "sp", "tbl", "pic").map((shape) => shapeOf(shape, links).trimEnd());
  return texts.filter(Boolean).map((text) => `${text}\n`).join("");
}

function shapeOf(shape: XmlElement, links: Links): string {
  const textOf = (parent: XmlElement) => descendants(parent, "p").map((one) => paragraphOf(one, links)).join("\n");
  if (shape.name === "tbl") return table(descendants(shape, "tr").map((row) => descendants(row, "tc").map(textOf)));
  const description = child(shape, "nvPicPr", "cNvPr")?.attributes.descr;
  if (description) return `[Image: ${description}]`;
  const role = child(shape, "nvSpPr", "nvPr", "ph")?.attributes.type ?? "";
  const text = FURNITURE.includes(role) ? "" : textOf(shape);
  return text.trim() && (role === "title" || role === "ctrTitle") ? `# ${text.replaceAll("\n", " ")}` : text;
}

function paragraphOf(paragraph: XmlElement, links: Links): string {
  const text = paragraph.children.map((run) => {
    const words = run.name === "br" ? "\n" : descendants(run, "t").map((one) => one.text).join("");
    const link = links.get(child(run, "rPr", "hlinkClick")?.attributes["r:id"]);
    return link?.type === "hyperlink" && link.target !== words ? `[${words}](${link.target})` : words;
  }).join("");
  const settings = child(paragraph, "pPr");
  const indent = "  ".repeat(Math.min(8, Number(settings?.attributes.lvl ?? 0)));
  const hasMarker = child(settings, "buChar") ?? child(settings, "buAutoNum");
  return text && `${indent}${hasMarker ? "- " : ""}${text}`;
}
