// An Office file is a ZIP archive of XML parts. They are unpacked and parsed as streams, so that a large one fits in memory.
import { Buffer } from "node:buffer";
import { posix } from "node:path";
import { crc32, createInflateRaw } from "node:zlib";
import { Parser } from "npm:saxen@11.2.0";
import yauzl from "npm:yauzl@3.4.0";
import { ToolError } from "toolcrib";

const MB = 1024 * 1024;
const MOST_UNPACKED_BYTES = 512 * MB;
/** Real XML shrinks to a fiftieth at best. A part that is small when unpacked may shrink as it likes. */
const MOST_RATIO = 200;
const SMALL_BYTES = 8 * MB;
const END_RECORD_BYTES = 22;
const MOST_DEPTH = 200;
/** Of one table, row or slide, which is held whole. */
const MOST_ELEMENTS = 1_000_000;

/** An XML element. Names have no prefix, except the attributes that name a relationship, such as `r:id`. */
export interface XmlElement {
  name: string;
  attributes: Record<string, string | undefined>;
  children: XmlElement[];
  text: string;
}

export interface Relationship {
  /** The last word of its type, such as "styles". */
  type: string;
  /** The name of a part, or a URL. */
  target: string;
}

/** What is used of yauzl, which has no types of its own. */
interface Entry {
  fileName: string;
  compressedSize: number;
  uncompressedSize: number;
  compressionMethod: number;
  crc32: number;
}

interface Zip {
  eachEntry(): AsyncIterable<Entry>;
  readLocalFileHeaderPromise(entry: Entry, options: { minimal: true }): Promise<{ fileDataStart: number }>;
}

export class Archive {
  #unpacked = 0;

  private constructor(
    private readonly bytes: Uint8Array,
    private readonly zip: Zip,
    private readonly entries: Map<string, Entry>,
  ) {}

  static async open(bytes: Uint8Array): Promise<Archive> {
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const zip: Zip = await yauzl.fromBufferPromise(withoutTrailingBytes(buffer), { lazyEntries: true });
    const entries = new Map<string, Entry>();
    for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
    return new Archive(bytes, zip, entries);
  }

  /** What `part` refers to, by id. The archive's own are those of the part "". */
  async relationships(part: string): Promise<Map<string | undefined, Relationship>> {
    const folder = posix.dirname(part);
    const file = posix.join(folder, "_rels", `${posix.basename(part)}.rels`);
    const found = new Map<string | undefined, Relationship>();
    if (!this.entries.has(file.toLowerCase())) return found;
    for await (const { attributes } of this.elements(file, "Relationship")) {
      const { Id, Type = "", Target = "", TargetMode } = attributes;
      const target = TargetMode === "External" ? Target : posix.resolve("/", folder, Target).slice(1);
      found.set(Id, { type: posix.basename(Type), target });
    }
    return found;
  }

  /** The outermost elements of a part that have one of `names`. A part that is not named has none. */
  async *elements(part: string | undefined, ...names: string[]): AsyncGenerator<XmlElement> {
    if (part === undefined) return;
    const ready: XmlElement[] = [];
    const parser = parserOf(part, names, ready);
    for await (const text of this.#textOf(part)) {
      parser.write(text);
      yield* ready.splice(0);
    }
    parser.end();
  }

  async *#textOf(part: string): AsyncGenerator<string> {
    const entry = this.entries.get(part.toLowerCase());
    if (!entry) throw new Error(`${part} is missing`);
    const { uncompressedSize: size, compressedSize } = entry;
    this.#unpacked += size;
    if (this.#unpacked > MOST_UNPACKED_BYTES || size > Math.max(SMALL_BYTES, compressedSize * MOST_RATIO)) {
      const total = Math.round(this.#unpacked / MB);
      throw new ToolError(`it unpacks to ${total} MB or more, which is too much. It may be a zip bomb.`, "LIMIT");
    }
    const decoder = new TextDecoder();
    let [checksum, length] = [0, 0];
    for await (const chunk of await this.#bytesOf(entry)) {
      if ((length += chunk.length) > size) throw new Error(`${part} is larger than it claims`);
      checksum = crc32(chunk, checksum);
      yield decoder.decode(chunk, { stream: true });
    }
    if (checksum !== entry.crc32) throw new Error(`${part} has a wrong checksum`);
  }

  /** An error in one of yauzl's own streams cannot be caught by the loop that reads it. */
  async #bytesOf(entry: Entry): Promise<Iterable<Uint8Array> | AsyncIterable<Uint8Array>> {
    const { fileDataStart: start } = await this.zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const packed = this.bytes.subarray(start, start + entry.compressedSize);
    return entry.compressionMethod === 0 ? [packed] : createInflateRaw({ chunkSize: 64 * 1024 }).end(packed);
  }
}

/** Some servers and mail programs add bytes after the archive's last record. Office ignores them, and yauzl does not. */
function withoutTrailingBytes(zip: Buffer): Buffer {
  const record = zip.lastIndexOf("PK\x05\x06", -END_RECORD_BYTES);
  if (record < 0) return zip;
  const end = record + END_RECORD_BYTES;
  const commentBytes = zip.readUint16LE(end - 2);
  return zip.subarray(0, end + commentBytes);
}

type Decode = (text: string) => string;

/** A parser that adds each finished element with one of `names` to `ready`. It expands no entity but XML's own. */
function parserOf(part: string, names: string[], ready: XmlElement[]): { write(xml: string): void; end(): void } {
  const parser = new Parser();
  const open: XmlElement[] = [];
  let count = 0;
  const addText = (text: string) => open.length > 0 && (open[open.length - 1].text += text);
  parser.on("openTag", (tag: string, getAttributes: () => Record<string, string>, decode: Decode) => {
    const name = tag.slice(tag.indexOf(":") + 1);
    if (open.length === 0 && !names.includes(name)) return;
    count = open.length === 0 ? 1 : count + 1;
    if (open.length > MOST_DEPTH || count > MOST_ELEMENTS) {
      throw new ToolError(`${part} has an element that is too large or too deeply nested.`, "LIMIT");
    }
    const element: XmlElement = { name, attributes: {}, children: [], text: "" };
    for (const [key, value] of Object.entries(getAttributes())) {
      element.attributes[key.startsWith("r:") ? key : key.slice(key.indexOf(":") + 1)] = decode(value);
    }
    open.at(-1)?.children.push(element);
    open.push(element);
  });
  parser.on("closeTag", () => {
    const element = open.pop();
    if (element && open.length === 0) ready.push(element);
  });
  parser.on("text", (text: string, decode: Decode) => addText(text.replace(/&#?\w+;/g, (one) => entity(one, decode))));
  parser.on("cdata", addText);
  parser.on("error", (error: Error) => {
    throw new Error(`${part} is not valid XML (${error.message})`);
  });
  return parser;
}

/** The parser's own decoding cuts a character above U+FFFF down to 16 bits. */
function entity(written: string, decode: Decode): string {
  return written[1] === "#" ? String.fromCodePoint(Number(written.slice(2, -1).replace("x", "0x"))) : decode(written);
}

/** The element at the end of a path of names. */
export function child(element: XmlElement | undefined, ...path: string[]): XmlElement | undefined {
  return path.reduce((parent, name) => parent?.children.find((one) => one.name === name), element);
}

/** The outermost elements beneath `element` that have one of `names`. A `Fallback` only repeats what precedes it. */
export function descendants(element: XmlElement | undefined, ...names: string[]): XmlElement[] {
  return (element?.children ?? []).flatMap((one) => {
    if (names.includes(one.name)) return [one];
    return one.name === "Fallback" ? [] : descendants(one, ...names);
  });
}

export function targetOf(relationships: Map<unknown, Relationship>, type: string): string | undefined {
  return relationships.values().find((one) => one.type === type)?.target;
}

/** The kinds of part that hold a chart or SmartArt, with what they are called. */
export const GRAPHICS = new Map([["chart", "Chart"], ["diagramData", "Diagram"]]);

/** The text of a chart or of SmartArt. A chart's series is a line with its name, its categories and its values. */
export async function graphicOf(archive: Archive, { type, target }: Relationship): Promise<string> {
  const joined = (parent: XmlElement, name: string, separator: string) =>
    descendants(parent, name).map(({ text }) => text).join(separator);
  const lines = await Array.fromAsync(archive.elements(target, "p", "ser"), (one) => {
    if (one.name === "p") return joined(one, "t", "");
    return one.children.map((field) => joined(field, "v", ", ")).filter(Boolean).join(" | ");
  });
  return `${GRAPHICS.get(type)}:\n${lines.filter(Boolean).join("\n")}\n`;
}

/** A row of a Markdown table. */
export function tableRow(cells: string[]): string {
  return `| ${cells.map((cell) => cell.trim().replaceAll("|", "\\|").replace(/[\r\n]+/g, "<br>")).join(" | ")} |\n`;
}

export function table([header = [], ...rows]: string[][]): string {
  return [header, header.map(() => "---"), ...rows].map(tableRow).join("");
}
