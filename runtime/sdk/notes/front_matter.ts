import { type Document, isMap, isScalar, parseDocument, visit } from "npm:yaml@2.9.1";
import { RevealingError } from "../../core/result.ts";
import type { Span } from "../text/splice.ts";
import { lineFinder } from "./lines.ts";

export interface Properties {
  /** Where the text after the front matter starts. */
  bodyStart: number;
  /** Empty if there is a `propertiesError`. */
  properties: Record<string, unknown>;
  propertiesError?: { line: number; message: string };
}

export interface FrontMatter extends Properties {
  /** The lines between the two `---`. */
  yaml?: Span;
  /** Only if it is valid. Its ranges count from `yaml.start`. */
  document?: Document.Parsed;
}

export const FRONT_MATTER = /^(\ufeff?---[ \t]*(?:\r\n|\r(?!\n)|\n))([^]*?)(?<=[\r\n])---[ \t]*(?:\r\n?|\n|$)/;

/** The parser takes several hundred times the memory of its input. */
export const LONGEST_FRONT_MATTER = 1_000_000;
/** For each alias, the parser searches the whole document. */
const MOST_ALIASES = 200;

export function frontMatterOf(text: string): FrontMatter {
  const match = FRONT_MATTER.exec(text);
  if (!match) return { bodyStart: text[0] === "\ufeff" ? 1 : 0, properties: {} };
  const yaml = { start: match[1].length, end: match[1].length + match[2].length };
  const empty = { bodyStart: match[0].length, properties: {}, yaml };
  const invalid = (message: string, at = 0) => {
    return { ...empty, propertiesError: { line: lineFinder(text)(Math.min(yaml.start + at, yaml.end - 1)), message } };
  };
  if (match[2].length > LONGEST_FRONT_MATTER) {
    return invalid(`It is longer than the limit of ${LONGEST_FRONT_MATTER} characters`);
  }
  try {
    // The parser's own check for repeated keys compares each key with all before it.
    const options = { prettyErrors: false, logLevel: "error", uniqueKeys: false } as const;
    const document = parseDocument(match[2].replace(/\r(?!\n)/g, "\n"), options);
    const [error] = document.errors;
    if (error) return invalid(error.message, error.pos[0]);
    const fault = faultIn(document);
    if (fault) return invalid(fault.message, fault.at);
    if (document.contents === null) return { ...empty, document };
    if (!isMap(document.contents)) return invalid('Properties must be lines of "name: value"');
    const properties = document.toJS();
    // An alias can make a value hold itself, and then this throws.
    if (match[2].includes("*")) JSON.stringify(properties);
    return { ...empty, properties, document };
  } catch (error) {
    return invalid(String(error instanceof Error ? error.message : error).split("\n")[0]);
  }
}

/** The first key that is repeated, or the first alias too many. */
function faultIn(document: Document.Parsed): { message: string; at: number } | undefined {
  let fault: ReturnType<typeof faultIn>;
  let aliases = 0;
  const found = (message: string, at = 0) => {
    fault = { message, at };
    return visit.BREAK;
  };
  visit(document, {
    Map(_role, { items }) {
      const keys = new Set<unknown>();
      for (const key of items.map((item) => item.key).filter(isScalar)) {
        if (keys.has(key.value)) return found("Map keys must be unique", key.range?.[0]);
        keys.add(key.value);
      }
    },
    Alias(_role, { range }) {
      if (++aliases > MOST_ALIASES) {
        return found(`It has more than the limit of ${MOST_ALIASES} YAML aliases`, range?.[0]);
      }
    },
  });
  return fault;
}

/** Front matter that an edit may rely on. `path` names the note in the error. */
export function validFrontMatter(text: string, path: string): FrontMatter {
  const frontMatter = frontMatterOf(text);
  if (!frontMatter.propertiesError) return frontMatter;
  const { line, message } = frontMatter.propertiesError;
  const problem = `${path}:${line}: the front matter is not valid: ${message}. Correct it first.`;
  throw new RevealingError(problem, "INVALID_INPUT", { path, otherwise: `${path}: the front matter is not valid.` });
}

/** A note's front matter alone, which is much quicker than `parseNote`. */
export function readProperties(text: string): Properties {
  const { yaml: _yaml, document: _document, ...properties } = frontMatterOf(text);
  return properties;
}
