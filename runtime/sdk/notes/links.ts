import type { SyntaxNode } from "./grammar.ts";
import type { Span } from "./splice.ts";

/** A link to something in the vault. */
export interface Link extends Span {
  line: number;
  kind: "wiki" | "markdown";
  embed: boolean;
  inProperties: boolean;
  /** Decoded and trimmed, without the subpath. It is "" for this note. */
  path: string;
  /** Decoded: what follows the first `#`. */
  subpath?: string;
  display?: string;
  /** Exactly the written path, so that a splice changes nothing else. */
  pathSpan: Span;
  /** The destination is in `<` and `>`. */
  angled: boolean;
  /** For a link in front matter, the style of its scalar. */
  yamlQuote?: '"' | "'" | "";
}

/** The Markdown that a tree was parsed from, and its place in the note. */
export interface Source {
  text: string;
  offset: number;
  lineAt(offset: number): number;
  yamlQuote?: Link["yamlQuote"];
}

const EXTERNAL = /^(?:[a-z][a-z\d+.-]*:|\/\/)/i;

/** The internal link that `node` is, if it is one. */
export function linkAt(node: SyntaxNode, source: Source): Link | undefined {
  const { text, offset, yamlQuote } = source;
  const parts = node.name === "WikiLink" ? wikiParts(node, text) : markdownParts(node, text);
  if (!parts) return;
  const { kind, target, at, display, angled } = parts;
  const decode = (written: string) => {
    const plain = unquoted(written, yamlQuote);
    return (kind === "wiki" ? plain : decodeDestination(plain)).trim();
  };
  const hash = target.indexOf("#");
  const written = hash < 0 ? target : target.slice(0, hash);
  if (hash < 0 && written.trim() === "") return;
  const pathStart = offset + at + written.length - written.trimStart().length;
  return {
    start: offset + node.from,
    end: offset + node.to,
    line: source.lineAt(offset + node.from),
    kind,
    embed: text[node.from] === "!",
    inProperties: yamlQuote !== undefined,
    path: decode(written),
    ...hash >= 0 && { subpath: decode(target.slice(hash + 1)) },
    ...display !== undefined && { display: unquoted(display, yamlQuote) },
    pathSpan: { start: pathStart, end: pathStart + written.trim().length },
    angled,
    ...yamlQuote !== undefined && { yamlQuote },
  };
}

type Parts = Pick<Link, "kind" | "display" | "angled"> & { target: string; at: number };

function wikiParts({ from, to }: SyntaxNode, text: string): Parts {
  const at = from + (text[from] === "!" ? 3 : 2);
  const inner = text.slice(at, to - 2);
  const pipe = /\\?\|/.exec(inner);
  const display = pipe ? inner.slice(pipe.index + pipe[0].length).trim() : undefined;
  return { kind: "wiki", target: inner.slice(0, pipe?.index), at, display, angled: false };
}

function markdownParts(node: SyntaxNode, text: string): Parts | undefined {
  const url = node.getChild("URL");
  if (!url) return;
  const angled = text[url.from] === "<";
  const at = url.from + Number(angled);
  const target = text.slice(at, url.to - Number(angled));
  if (EXTERNAL.test(target)) return;
  const [open, close] = node.name === "LinkReference" ? [] : node.getChildren("LinkMark");
  return { kind: "markdown", target, at, display: close && text.slice(open.to, close.from), angled };
}

function decodeDestination(written: string): string {
  return written.replace(/\\([!-/:-@[-`{-~])/g, "$1").replace(/(?:%[\da-f]{2})+/gi, (run) => {
    try {
      return decodeURIComponent(run);
    } catch {
      return run;
    }
  });
}

function unquoted(written: string, quote: Link["yamlQuote"]): string {
  if (quote === "'") return written.replaceAll("''", "'");
  if (quote !== '"') return written;
  return written.replace(/\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(000\p{AHex}{5})|(["\\/ ]))/gu, (_, x, u, long, same) => {
    return same ?? String.fromCodePoint(parseInt(x ?? u ?? long, 16));
  });
}
