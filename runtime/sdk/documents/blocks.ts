// A document as the parser gives it, and as the writer of each format takes it.

export type Language = "zh-CN" | "zh-TW" | "ja-JP" | "ko-KR";

/** A stretch of text in one style. A line break is a span of its own, whose text is "\n". */
export interface Span {
  text: string;
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  highlight?: boolean;
  code?: boolean;
  link?: string;
  color?: string;
  /** Its text is the image's description. `width` is in pixels. */
  image?: { source: string; width?: number };
  /** Set by `withLevels`. An odd one runs from right to left. */
  level?: number;
}

/** An image that is ready to embed. Its size is in points. */
export interface Picture {
  bytes: Uint8Array;
  type: "png" | "jpeg";
  width: number;
  height: number;
}

/** What stands before a list item: `list` tells one list from another, and a bullet has no `number`. */
export interface Marker {
  list: number;
  number?: number;
  /** A task's box, which takes the place of its bullet. */
  box?: string;
}

export type Alignment = "left" | "center" | "right";

export type Content =
  | { kind: "heading"; level: number; spans: Span[] }
  | { kind: "paragraph"; spans: Span[]; marker?: Marker }
  | { kind: "code"; lines: string[] }
  | { kind: "table"; rows: Span[][][]; alignments: Alignment[] }
  | { kind: "image"; picture: Picture; description: string }
  | { kind: "rule" };

export interface Script {
  rtl: boolean;
  language: Language;
}

/** None of the formats nests, so a block only knows how many lists and quotes it is in. A callout is a quote with an `accent`. */
export type Block = Content & Script & { lists: number; quotes: number; accent?: string };
export type BlockOf<Kind> = Extract<Block, { kind: Kind }>;

export interface Document {
  title: string;
  titleScript: Script;
  blocks: Block[];
}

export function textOf(spans: Span[]): string {
  return spans.map(({ text }) => text).join("");
}
