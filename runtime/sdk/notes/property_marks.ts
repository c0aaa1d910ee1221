import { isMap, isScalar, isSeq, type Pair, type ParsedNode, type Scalar, visit } from "npm:yaml@2.9.1";
import type { FrontMatter } from "./front_matter.ts";
import { syntaxTree } from "./grammar.ts";
import { type Link, linkAt, type Source } from "./links.ts";
import type { Span } from "./splice.ts";
import { isTagName } from "./tag_name.ts";

export type Property = Pair<ParsedNode, ParsedNode | null>;

export function propertiesOf({ document }: FrontMatter): Property[] {
  return isMap(document?.contents) ? document.contents.items : [];
}

/** `tags`, and the `tag` of older notes. */
export function isTagsProperty(property: Property): boolean {
  return /^tags?$/i.test(propertyName(property));
}

/** What is written inside a scalar's quotes, or under its `|` or `>`. */
export function contentOf(scalar: Scalar, text: string, base: number): Span & { quote: '"' | "'" | "" } {
  const [start, end] = scalar.range!.map((at) => base + at);
  const quote = scalar.type === "QUOTE_DOUBLE" ? '"' : scalar.type === "QUOTE_SINGLE" ? "'" : "";
  const header = scalar.type?.startsWith("BLOCK") ? text.slice(start, end).search(/[\r\n]|$/) : 0;
  return { start: start + quote.length + header, end: end - quote.length, quote };
}

export function linksInProperties(text: string, { document, yaml }: FrontMatter, lineAt: Source["lineAt"]): Link[] {
  const links: Link[] = [];
  if (!document || !yaml || !/\[\[|\]\(/.test(text.slice(yaml.start, yaml.end))) return links;
  visit(document, {
    Scalar(role, scalar) {
      if (role === "key" || typeof scalar.value !== "string" || !scalar.value.includes("[")) return;
      const { start, end, quote } = contentOf(scalar, text, yaml.start);
      const source = { text: text.slice(start, end), offset: start, lineAt, yamlQuote: quote };
      // As one line that starts with a letter, since YAML's indentation does not make code.
      const line = source.text.replace(/[\r\n]/g, " ").replace(/^\s/, "x");
      syntaxTree(line).iterate({
        enter({ name, node }) {
          const link = ["WikiLink", "Link", "Image"].includes(name) && linkAt(node, source);
          if (link) links.push(link);
        },
      });
    },
  });
  return links;
}

/** The tags in a list, one to an item, or in a string, apart by commas or spaces. */
export function tagsInProperty({ value }: Property, text: string, base: number): (Span & { name: string })[] {
  return (isSeq(value) ? value.items : [value]).flatMap((item) => {
    if (!isScalar(item) || item.value === null) return [];
    const { start, end } = contentOf(item, text, base);
    return [...text.slice(start, end).matchAll(isSeq(value) ? /\S(?:.*\S)?/gs : /[^\s,]+/g)]
      .map(({ 0: word, index }) => {
        return { start: start + index, end: start + index + word.length, name: word.replace(/^#/, "") };
      })
      .filter(({ name }) => isTagName(name));
  });
}

export function propertyName({ key }: Property): string {
  return String(isScalar(key) ? key.value : key);
}
