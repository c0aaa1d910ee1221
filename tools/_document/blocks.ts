/** A stretch of text in one style. A line break is a span of its own, whose text is "\n". */
export interface Span {
  text: string;
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  code?: boolean;
  link?: string;
}

/** What stands before a list item: `list` tells one list from another, and a bullet has no `number`. */
export interface Marker {
  list: number;
  number?: number;
}

export type Alignment = "left" | "center" | "right";

export type Content =
  | { kind: "heading"; level: number; spans: Span[] }
  | { kind: "paragraph"; spans: Span[]; marker?: Marker }
  | { kind: "code"; lines: string[] }
  | { kind: "table"; rows: Span[][][]; alignments: Alignment[] }
  | { kind: "rule" };

/** None of the formats nests, so a block only knows how many lists and quotes it is in. */
export type Block = Content & { lists: number; quotes: number };
export type BlockOf<Kind> = Extract<Block, { kind: Kind }>;

export interface Document {
  title: string;
  blocks: Block[];
}

export interface Rendered {
  bytes: Uint8Array;
  pages?: number;
  missingGlyphs?: string[];
  warnings?: string[];
}

export function textOf(spans: Span[]): string {
  return spans.map(({ text }) => text).join("");
}
