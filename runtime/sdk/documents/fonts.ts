// Chooses a PDF's font for each character: a configured one, the DejaVu that toolcrib carries, or one of the system's.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
// toolcrib fetches only the packages that are imported. The fonts themselves are read as files.
import "npm:dejavu-fonts-ttf@2.37.3/package.json" with { type: "json" };
import { create } from "npm:fontkit@3.0.0";
import { ToolError } from "toolcrib";
import type { FontSources } from "./layout.ts";
import type { Language, Span } from "./blocks.ts";
import { UNSPACED } from "./scripts.ts";

/** What is used of a font of fontkit. */
export interface Face {
  postscriptName: string | null;
  directory: { tables: Record<string, unknown> };
  "OS/2"?: { usWeightClass: number; fsType: { noEmbedding: boolean } };
  hasGlyphForCodePoint(codePoint: number): boolean;
  layout(text: string, features?: unknown, script?: string, language?: string, direction?: string): {
    glyphs: { codePoints: number[] }[];
  };
}

export interface Run {
  face: Face;
  text: string;
}

/** A face that may be wanted. It is not held in memory until it is. */
interface Candidate {
  name: string;
  isBold: boolean;
  /** Those of the document's characters that it has. */
  characters: Set<string>;
  open(): Face;
}

/** Joiners, variation selectors and soft hyphens have no shape to miss. */
const INVISIBLE = /\p{Default_Ignorable_Code_Point}|\n/gu;
/** The letters and signs for which DejaVu also has bold, italic and fixed-width faces. */
const WESTERN = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic} -\u02ff\u2000-\u2bff]/u;
/** What must be in one font: a word in a script whose letters join or combine, or else a character with its marks. */
const UNIT = /[\u0590-\u109f\u1780-\u17ff][\u0590-\u109f\u1780-\u17ff\p{M}\u200c\u200d]*|\P{M}\p{M}*|\p{M}+/gu;
const CLUSTER = /\P{M}\p{M}*|\p{M}+/gu;

/** The usual fonts of Linux, macOS and Windows, by the names of their files and faces. */
const REGIONAL: Record<Language, RegExp> = {
  "zh-CN": /(CJK|Sans|PingFang)-?(sc|cn)|Hiragino ?Sans ?GB|msyh|YaHei|wqy|simsun/i,
  "zh-TW": /(CJK|Sans|PingFang|Heiti)-?(tc|tw)|msjh|JhengHei|mingliu/i,
  "ja-JP": /(CJK|Sans)-?jp|ヒラキ|ヒラギ|HiraginoSans-|YuGoth|meiryo|ipa(ex)?g|takao/i,
  "ko-KR": /(CJK|Sans)-?kr|AppleSDGothic|malgun|NanumGothic/i,
};
const FOR_ALL_REGIONS = /^(NotoSansCJK-|SourceHanSans[.-]|PingFang\.)/i;
const BOLD = /bold|bd\.|[- ]W6|GothB/i;
const UNUSUAL = /italic|oblique|thin|light|medium|black|heavy|semi|extra|condensed|mono|serif|VF|[- ]W[0-2789]/i;
/** These claim every character, and draw a box or nothing. */
const PLACEHOLDERS = /LastResort|Blank|NotDef/i;
const LARGEST_FILE_BYTES = 128 * 1024 * 1024;

export class Fonts {
  readonly missing = new Set<string>();
  readonly #characters: string[];
  readonly #configured: Candidate[];
  readonly #bundled = new Map<string, Face>();
  readonly #candidates = new Map<string, Candidate[]>();
  readonly #ranked = new Map<string, string[]>();
  readonly #chosen = new Map<string, Run[]>();
  #files?: string[];

  /** `text` has every character that will be asked for. */
  constructor(text: string, private readonly sources: FontSources) {
    this.#characters = [...new Set(text)].filter((character) => character > "~");
    this.#configured = sources.files.flatMap(({ path, bytes }) => {
      const found = this.#candidatesIn(() => bytes);
      if (found.length > 0) return found;
      const why = "It must be a TrueType or OpenType font with plain outlines, whose licence allows embedding";
      throw new ToolError(`The configured font ${JSON.stringify(path)} cannot be used. ${why}.`, "INVALID_INPUT");
    });
  }

  /** Splits a span by the face that can draw it. What none can is added to `missing`, and drawn as U+FFFD. */
  runsOf(span: Span, language: Language): Run[] {
    const style = `${span.bold ? "Bold" : ""}${span.italic ? "Oblique" : ""}`;
    const own = `DejaVuSans${span.code ? "Mono" : ""}${style && `-${style}`}`;
    const runs: Run[] = [];
    for (const unit of span.text.match(UNIT) ?? []) {
      const key = `${own} ${language} ${unit}`;
      if (!this.#chosen.has(key)) this.#chosen.set(key, this.#choose(unit, own, language));
      for (const { face, text } of this.#chosen.get(key)!) {
        const last = runs.at(-1);
        if (last?.face === face) last.text += text;
        else runs.push({ face, text });
      }
    }
    return runs;
  }

  #choose(unit: string, own: string, language: Language): Run[] {
    const visible = [...unit.replace(INVISIBLE, "")];
    if (visible.length === 0) return [];
    const face = this.#faceFor(visible, own, language);
    // The joiners decide how the letters beside them are shaped.
    if (face) return [{ face, text: unit.replace(INVISIBLE, (one) => /[\u200c\u200d]/.test(one) ? one : "") }];
    if (visible.length > 1) {
      const clusters = unit.match(CLUSTER)!;
      return (clusters.length > 1 ? clusters : visible).flatMap((part) => this.#choose(part, own, language));
    }
    this.missing.add(visible[0]);
    return [{ face: this.#dejaVu("DejaVuSans"), text: "\ufffd" }];
  }

  #faceFor(characters: string[], own: string, language: Language): Face | undefined {
    const isBold = own.includes("Bold");
    const bestOf = (candidates: Candidate[]) => {
      const score = (one: Candidate) =>
        (REGIONAL[language].test(one.name) ? 4 : 0) + (one.isBold === isBold ? 2 : 0) -
        (UNUSUAL.test(one.name) ? 1 : 0);
      const able = candidates.filter((one) => characters.every((character) => one.characters.has(character)));
      return able.sort((a, b) => score(b) - score(a))[0]?.open();
    };
    const preferred = WESTERN.test(characters[0]) ? undefined : bestOf(this.#configured);
    if (preferred) return preferred;
    for (const name of [own, isBold ? "DejaVuSans-Bold" : own, "DejaVuSans"]) {
      const face = this.#dejaVu(name);
      if (characters.every((character) => has(face, character))) return face;
    }
    let face = bestOf(this.#configured);
    for (const file of face ? [] : this.#rankedFiles(language, isBold)) {
      if (!this.#candidates.has(file)) this.#candidates.set(file, this.#candidatesIn(() => readFont(file)));
      if ((face = bestOf(this.#candidates.get(file)!))) break;
    }
    return face;
  }

  #dejaVu(name: string): Face {
    if (!this.#bundled.has(name)) {
      const url = new URL(import.meta.resolve(`npm:dejavu-fonts-ttf@2.37.3/ttf/${name}.ttf`));
      this.#bundled.set(name, facesOf(Deno.readFileSync(url))[0]);
    }
    return this.#bundled.get(name)!;
  }

  /** The likeliest first, so that most documents open only one or two of them. */
  #rankedFiles(language: Language, isBold: boolean): string[] {
    const key = `${language} ${isBold}`;
    if (!this.#ranked.has(key)) {
      this.#files ??= this.sources.folders.flatMap(fontFilesIn);
      const score = (name: string) =>
        (REGIONAL[language].test(name) || FOR_ALL_REGIONS.test(name) ? 8 : 0) - (UNUSUAL.test(name) ? 4 : 0) +
        (BOLD.test(name) === isBold ? 2 : 0) + (/sans/i.test(name) ? 1 : 0);
      this.#ranked.set(key, this.#files.toSorted((a, b) => score(basename(b)) - score(basename(a))));
    }
    return this.#ranked.get(key)!;
  }

  /** A file that is no usable font has none. */
  #candidatesIn(read: () => Uint8Array): Candidate[] {
    let opened: Face[] | undefined;
    const opener = (index: number) => () => (opened ??= facesOf(read()))[index];
    try {
      return facesOf(read()).map((face, index) => ({
        name: String(face.postscriptName),
        isBold: (face["OS/2"]?.usWeightClass ?? 400) >= 600,
        characters: new Set(this.#characters.filter((character) => has(face, character))),
        open: opener(index),
      }));
    } catch {
      return [];
    }
  }
}

function has(face: Face, character: string): boolean {
  return face.hasGlyphForCodePoint(character.codePointAt(0)!);
}

/** The faces in a font or a collection that a PDF can hold. Colour fonts cannot be embedded. */
function facesOf(bytes: Uint8Array): Face[] {
  const file = create(bytes) as unknown as Face | { fonts: Face[] };
  return ("fonts" in file ? file.fonts : [file]).filter((face) => {
    const { glyf, "CFF ": outlines, COLR, sbix, CBDT } = face.directory.tables;
    return (glyf || outlines) && !(COLR || sbix || CBDT) && !face["OS/2"]?.fsType.noEmbedding;
  });
}

function readFont(file: string): Uint8Array {
  return Deno.statSync(file).size <= LARGEST_FILE_BYTES ? Deno.readFileSync(file) : new Uint8Array();
}

/** Sorted, so that the same fonts give the same document. A folder that cannot be listed has none. */
function fontFilesIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => a.name < b.name ? -1 : 1);
    return entries.flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return fontFilesIn(path);
      return /\.[ot]t[fc]$/i.test(entry.name) && !PLACEHOLDERS.test(entry.name) ? [path] : [];
    });
  } catch {
    return [];
  }
}

/** A sentence that names the fonts which have these characters. */
export function fontAdvice(missing: Iterable<string>): string {
  const fonts = new Set(Array.from(missing, (character) => {
    if (UNSPACED.test(character) || /\p{sc=Hangul}/u.test(character)) {
      return "Noto Sans CJK (on Debian, fonts-noto-cjk)";
    }
    if (/\p{Extended_Pictographic}|\p{Emoji}/u.test(character)) return "Symbola (on Debian, fonts-symbola)";
    return "the Noto Sans font for the script (on Debian, fonts-noto-core)";
  }));
  return `Install ${[...fonts].join(" and ")}, or name a font file in the policy's config.generate_document.fonts.`;
}
