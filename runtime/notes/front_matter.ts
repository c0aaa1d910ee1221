import { type Document, isMap, parseDocument } from "npm:yaml@2.9.1";
import { RevealingError } from "../shared/revealing_error.ts";
import { lineFinder } from "./lines.ts";
import type { Span } from "./splice.ts";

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

export function frontMatterOf(text: string): FrontMatter {
  const match = FRONT_MATTER.exec(text);
  if (!match) return { bodyStart: text[0] === "\ufeff" ? 1 : 0, properties: {} };
  const yaml = { start: match[1].length, end: match[1].length + match[2].length };
  const empty = { bodyStart: match[0].length, properties: {}, yaml };
  const invalid = (message: string, at = 0) => {
    return { ...empty, propertiesError: { line: lineFinder(text)(Math.min(yaml.start + at, yaml.end - 1)), message } };
  };
  try {
    const document = parseDocument(match[2].replace(/\r(?!\n)/g, "\n"), { prettyErrors: false, logLevel: "error" });
    const [error] = document.errors;
    if (error) return invalid(error.message, error.pos[0]);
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
