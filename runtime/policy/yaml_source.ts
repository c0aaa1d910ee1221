import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLError,
  type YAMLMap,
} from "npm:yaml@2.9.1";
import { messageOf } from "../core/result.ts";
import { policyText } from "./file_text.ts";
import { type Entry, keyPath, lineAt, nameOf, type Place, quote, refuse, sizeGuard, type Source } from "./source.ts";

const QUOTE_IT = `Put quotes around a value that starts with * ! & [ { @ or %, as in "*.pem" or "[::1]:8080".`;
const TOO_DEEP = "The policy nests too deeply to be read.";

type Locate = (offset: number | undefined) => { file: string; line: number };

/** Leftovers of pasting from a web page or a chat. The parser would report a misleading error, or nest keys wrongly. */
const PASTE_MARKS: [RegExp, string][] = [
  [/^```/m, "This line is a Markdown code fence. Remove it, and the one that closes it."],
  [
    /^ *(?:-|"?[\w$-]+"?:)?[\u00a0\u2000-\u200a\u202f\u3000]/m,
    "This line has a no-break or wide space where a plain space belongs. Retype its spaces.",
  ],
];

/** Parses a policy file. JSON goes through the YAML parser too, which knows lines and keeps repeated keys. */
export function yamlSource(text: string, file: string): Source {
  for (const [mark, message] of PASTE_MARKS) {
    const offset = text.search(mark);
    if (offset >= 0) refuse({ file, line: lineAt(text, offset) }, message);
  }
  const json = /\.jsonc?$/i.test(file);
  const lineCounter = new LineCounter();
  const locate: Locate = (offset = 0) => ({ file, line: Math.max(1, lineCounter.linePos(offset).line) });
  const options = { lineCounter, prettyErrors: false, uniqueKeys: false, resolveKnownTags: false, merge: false };
  try {
    const stream = parseAllDocuments(json ? blankComments(text) : text, { ...options, schema: json ? "json" : "core" });
    // A warning counts too: it means that something, such as a tag, was dropped.
    const [problem] = ("empty" in stream ? [stream] : stream).flatMap((part) => [...part.errors, ...part.warnings]);
    if (problem) refuse(locate(problem.pos[0]), syntaxMessage(problem, json));
    const [document, second] = stream.filter(({ contents }) => !isBlank(contents));
    if (second) {
      refuse(locate(second.range[0]), `A second document starts here, and a policy is one. Remove the "---" line.`);
    }
    return document ? documentSource(document, locate) : { kind: "empty", at: { ...locate(0), path: "" } };
  } catch (error) {
    if (error instanceof RangeError) refuse({ file }, TOO_DEEP);
    throw error;
  }
}

/** Editors let people comment JSON. Spaces take a comment's place, so that every line keeps its number. */
export function blankComments(json: string): string {
  return json.replace(
    /"(?:[^"\\\n]|\\.)*"?|\/\/.*|\/\*[^]*?(?:\*\/|($))/g,
    (match, unclosed) => match[0] === '"' || unclosed !== undefined ? match : match.replace(/[^\n]/g, " "),
  );
}

function syntaxMessage({ code, message }: YAMLError, json: boolean): string {
  if (code === "RESOURCE_EXHAUSTION") return TOO_DEEP;
  const said = message.slice(0, 200).replace(/\.$/, "");
  if (json) return `This is not valid JSON: ${said}. Check the quotes, commas and brackets here and just above.`;
  if (code === "TAB_AS_INDENT") return "This line is indented with a tab, which YAML forbids. Indent with spaces.";
  const quoting = ["TAG_RESOLVE_FAILED", "BAD_ALIAS", "BAD_SCALAR_START", "UNEXPECTED_TOKEN"].includes(code);
  return `This is not valid YAML: ${said}. ${quoting ? QUOTE_IT : "Check the indentation, quotes and brackets."}`;
}

function isBlank(node: unknown): boolean {
  return node === null || (isScalar(node) && node.value === null);
}

function documentSource(document: Document, locate: Locate): Source {
  const count = sizeGuard();
  const targets = aliasTargets(document);

  function convert(node: unknown, parent: Place, depth: number): Source {
    const at = isNode(node) ? { ...locate(node.range?.[0]), path: parent.path } : parent;
    count(at, depth, isScalar(node) ? typed(node).length : 0);
    if (isAlias(node)) {
      const target = targets.get(node) ?? refuse(at, `${quote(`*${node.source}`)} names no YAML anchor. ${QUOTE_IT}`);
      return convert(target, at, depth + 1);
    }
    if (isMap(node)) return { kind: "map", at, entries: entriesOf(node, at, depth) };
    if (isSeq(node)) {
      const items = node.items.map((item, i) => convert(item, { ...at, path: `${at.path}[${i}]` }, depth + 1));
      return { kind: "list", at, items };
    }
    if (!isScalar(node) || node.value === null) return { kind: "empty", at };
    // The one tag that the parser drops with no warning: `! secret` would be read as `secret`.
    if (node.tag === "!") refuse(at, `${nameOf(at)} starts with "!". ${QUOTE_IT}`);
    // YAML joins an over-indented list item, or one after a missing comma, to the item before it.
    if (node.type === "PLAIN" && locate(node.range?.[1]).line !== at.line) {
      refuse(at, `${nameOf(at)} runs on into the next line. Check the indentation and commas, or put it in quotes.`);
    }
    return { kind: "scalar", at, value: node.value as string | number | boolean, text: typed(node) };
  }

  function entriesOf(map: YAMLMap, parent: Place, depth: number): Entry[] {
    const entries: Entry[] = [];
    let bases: Source[] | undefined;
    for (const pair of map.items) {
      const key = convert(pair.key, parent, depth + 1);
      if (key.kind !== "scalar") refuse(key.at, `${nameOf(parent)} has a key that is not text. ${QUOTE_IT}`);
      if (isScalar(pair.key) && pair.key.type === "PLAIN" && key.text === "<<") {
        if (bases) refuse(key.at, `"<<" is given twice. Write "<<: [*one, *another]".`);
        const base = convert(pair.value, key.at, depth + 1);
        bases = base.kind === "list" ? base.items : [base];
      } else {
        const at = { ...key.at, path: keyPath(parent.path, key.text) };
        entries.push({ key: key.text, at, value: convert(pair.value, at, depth + 1) });
      }
    }
    // YAML's merge key: the mapping's own keys win, then the earlier base.
    const taken = new Set(entries.map(({ key }) => key));
    for (const base of bases ?? []) {
      if (base.kind !== "map") refuse(base.at, `"<<" merges mappings only, as in "<<: *name".`);
      for (const entry of base.entries.filter(({ key }) => !taken.has(key))) {
        entries.push(entry);
        taken.add(entry.key);
      }
    }
    return entries;
  }

  return convert(document.contents, { ...locate(0), path: "" }, 0);
}

function typed(scalar: Scalar): string {
  return scalar.source ?? String(scalar.value);
}

/** One pass for all aliases; the library's own lookup walks the document for each. */
function aliasTargets(document: Document): Map<Alias, Node | undefined> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(document, {
    Node(_key, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

/**
 * Reads a template or a plugin's file. An error has the line but no file name, and says `noun` in place of "policy".
 */
export async function readDataFile<T>(file: string, noun: string, read: (source: Source) => T): Promise<T> {
  try {
    return read(yamlSource(await policyText(file), file));
  } catch (error) {
    const message = messageOf(error).replace(`${file}:`, "").replace(/^(\d+):/, "Line $1:").trim();
    throw new Error(message.replace(/\b(The|the|a) policy\b(?!')/g, `$1 ${noun}`));
  }
}
