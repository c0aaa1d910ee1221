// A Word document as Markdown, with its tracked changes accepted.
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

const CHARACTERS = new Map([["tab", "\t"], ["br", "\n"], ["cr", "\n"], ["noBreakHyphen", "-"]]);
/** Settings, deleted text, the reading above a word, and the second form of a drawing. */
const SKIPPED = new Set(["pPr", "rPr", "del", "moveFrom", "rt", "Fallback"]);
/** The parts of an equation that would change their meaning if they ran together, with what opens each. */
const MATH = new Map([["sup", "^("], ["sub", "_("], ["num", "("], ["den", "/("], ["rad", "√("]]);
/** Each kind of note, with what its labels start with. */
const NOTES = new Map([["footnote", ""], ["endnote", "end"], ["comment", "comment"]]);
const INSERTED = "[An inserted file is left out here. Saving the document in Word makes it part of the text.]";

const valueOf = (element: XmlElement | undefined, ...path: string[]) => child(element, ...path)?.attributes.val;

export async function read(archive: Archive, main: string): Promise<OfficeDocument> {
  const parts = await archive.relationships(main);
  const styles = await Array.fromAsync(archive.elements(targetOf(parts, "styles"), "style"));
  const lists = await Array.fromAsync(archive.elements(targetOf(parts, "numbering"), "abstractNum", "num"));

  async function* text() {
    const body = new Writer(styles, lists, parts);
    let wasItem = false;
    for await (const block of archive.elements(main, "p", "tbl", "altChunk")) {
      const written = body.block(block);
      if (written.trim() === "") continue;
      const isItem = block.name === "p" && body.isItem(block);
      yield `${wasItem && !isItem ? "\n" : ""}${written.trimEnd()}${isItem ? "\n" : "\n\n"}`;
      wasItem = isItem;
    }
    for (const part of parts.values()) if (GRAPHICS.has(part.type)) yield await graphicOf(archive, part);
    for (const [kind, prefix] of NOTES) {
      const part = targetOf(parts, `${kind}s`);
      const writer = new Writer(styles, lists, part ? await archive.relationships(part) : new Map());
      for await (const note of archive.elements(part, kind)) {
        const { id, author } = note.attributes;
        const written = writer.blocks(note).trim();
        if (written) yield `[^${prefix}${id}]: ${author ? `${author}: ` : ""}${written}\n`;
      }
    }
    const seen = new Set([""]);
    for (const { type, target } of parts.values().filter(({ type }) => type === "header" || type === "footer")) {
      for await (const margin of archive.elements(target, "hdr", "ftr")) {
        const written = new Writer(styles, lists, await archive.relationships(target)).blocks(margin).trim();
        if (!seen.has(written)) yield `[Page ${type}: ${written}]\n`;
        seen.add(written);
      }
    }
  }
  return { format: "docx", pages: 1, text };
}

class Writer {
  readonly #styles: Map<string | undefined, XmlElement>;
  readonly #numbering: Numbering;

  constructor(styles: XmlElement[], lists: XmlElement[], private readonly links: Map<unknown, Relationship>) {
    this.#styles = new Map(styles.map((style) => [style.attributes.styleId, style]));
    this.#numbering = new Numbering(lists);
  }

  blocks(parent: XmlElement): string {
    return descendants(parent, "p", "tbl", "altChunk").map((block) => this.block(block)).join("\n");
  }

  block(element: XmlElement): string {
    if (element.name === "tbl") return this.#table(element);
    if (element.name === "altChunk") return INSERTED;
    const level = this.#headingLevel(element);
    const depth = Math.min(8, Number(this.#setting(element, "numPr", "ilvl") ?? 0));
    const label = this.#numbering.next(this.#setting(element, "numPr", "numId"), depth);
    const text = this.#inline(element);
    if (text.trim() === "") return "";
    if (level) return `${"#".repeat(level)} ${label ? `${label} ` : ""}${text}`;
    return label ? `${"  ".repeat(depth)}${label} ${text}` : text;
  }

  isItem(paragraph: XmlElement): boolean {
    return Number(this.#setting(paragraph, "numPr", "numId")) > 0 && !this.#headingLevel(paragraph);
  }

  #table(element: XmlElement): string {
    const rows = descendants(element, "tr").filter((row) => !child(row, "trPr", "del"));
    const blanks = (count: number) => Array.from({ length: Math.min(count, 63) }, () => "");
    return table(rows.map((row) => [
      ...blanks(Number(valueOf(row, "trPr", "gridBefore") ?? 0)),
      ...descendants(row, "tc").flatMap((cell) => [
        this.blocks(cell),
        ...blanks(Number(valueOf(cell, "tcPr", "gridSpan") ?? 1) - 1),
      ]),
    ]));
  }

  #inline(element: XmlElement): string {
    const { name, attributes } = element;
    if (name === "t") return element.text;
    if (SKIPPED.has(name)) return "";
    if (name === "txbxContent") return `\n${this.blocks(element)}\n`;
    if (name === "docPr") return attributes.descr ? `[Image: ${attributes.descr}]` : "";
    const prefix = name.endsWith("Reference") ? NOTES.get(name.replace("Reference", "")) : undefined;
    if (prefix !== undefined) return `[^${prefix}${attributes.id}]`;
    const text = CHARACTERS.get(name) ?? element.children.map((one) => this.#inline(one)).join("");
    if (text && MATH.has(name)) return `${MATH.get(name)}${text})`;
    const url = name === "hyperlink" && this.links.get(attributes["r:id"])?.target;
    return url && url !== text ? `[${text}](${url})` : text;
  }

  /** A style's id is in the user's language, but the name of a built-in one is always in English. */
  #headingLevel(paragraph: XmlElement): number | undefined {
    const name = valueOf(this.#styles.get(valueOf(paragraph, "pPr", "pStyle")), "name")?.toLowerCase() ?? "";
    if (name === "title") return 1;
    const level = Number(/^heading (\d)$/.exec(name)?.[1] ?? Number(this.#setting(paragraph, "outlineLvl")) + 1);
    return level >= 1 && level <= 9 ? Math.min(level, 6) : undefined;
  }

  /** A paragraph's own setting, or else that of its style or of those that the style is based on. */
  #setting(paragraph: XmlElement, ...path: string[]): string | undefined {
    let value = valueOf(paragraph, "pPr", ...path);
    let id = valueOf(paragraph, "pPr", "pStyle");
    for (let steps = 0; value === undefined && id !== undefined && steps < 20; steps++) {
      const style = this.#styles.get(id);
      value = valueOf(style, "pPr", ...path);
      id = valueOf(style, "basedOn");
    }
    return value;
  }
}

/** Word stores no list item's number, so they are counted here. Text refers to them, as in "see 4.2(b)". */
class Numbering {
  readonly #lists = new Map<string | undefined, XmlElement>();
  readonly #definitions = new Map<string | undefined, XmlElement>();
  /** Lists with one definition count together. */
  readonly #counts = new Map<XmlElement, number[]>();
  readonly #restarted = new Set<XmlElement>();

  constructor(elements: XmlElement[]) {
    for (const one of elements) {
      if (one.name === "num") this.#lists.set(one.attributes.numId, one);
      else this.#definitions.set(one.attributes.abstractNumId, one);
    }
  }

  /** The label of the next item of a list, such as "-" or "4.2". */
  next(id: string | undefined, depth: number): string | undefined {
    const list = this.#lists.get(id);
    const definition = list && this.#definitions.get(valueOf(list, "abstractNumId"));
    if (!definition) return undefined;
    const at = (parent: XmlElement, index: number) => parent.children.find((one) => one.attributes.ilvl === `${index}`);
    const levelAt = (index: number) => child(at(list, index), "lvl") ?? at(definition, index);
    const startAt = (index: number) => Number(valueOf(levelAt(index), "start") ?? 1);
    const counts = (this.#counts.get(definition) ?? []).slice(0, depth + 1);
    counts[depth] = counts[depth] === undefined ? startAt(depth) : counts[depth] + 1;
    const restart = child(at(list, depth), "startOverride");
    if (restart && !this.#restarted.has(restart)) {
      this.#restarted.add(restart);
      counts[depth] = Number(restart.attributes.val);
    }
    this.#counts.set(definition, counts);
    if (valueOf(levelAt(depth), "numFmt") === "bullet") return "-";
    return valueOf(levelAt(depth), "lvlText")?.replace(/%([1-9])/g, (_, digit) => {
      const index = Number(digit) - 1;
      return numeral(counts[index] ?? startAt(index), valueOf(levelAt(index), "numFmt") ?? "");
    });
  }
}

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});

function numeral(number: number, format: string): string {
  if (format === "none") return "";
  if (!(number >= 1 && number < 4000) || !/Letter|Roman/.test(format)) return String(number);
  let text = "";
  if (format.endsWith("Letter")) text = String.fromCharCode(97 + (number - 1) % 26).repeat(Math.ceil(number / 26));
  else {
    for (const [letters, value] of ROMAN) for (; number >= value; number -= value) text += letters;
  }
  return format.startsWith("upper") ? text.toUpperCase() : text;
}
