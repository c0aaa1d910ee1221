// Adds servers to the text of a policy. It only inserts, since writing the document anew would change how values and
// comments are written.
import { Document, isMap, isNode, isScalar, type Pair, parseDocument, visit, type YAMLMap } from "npm:yaml@2.9.1";
import { canonicalJson, type JsonObject } from "../../core/json.ts";
import { readPolicy, servers } from "../../policy/format.ts";
import { objectSource, refuse, spelling, valueAt } from "../../policy/source.ts";
import { blankComments, yamlSource } from "../../policy/yaml_source.ts";

/** The names in `servers`, those of disabled entries too. Throws if the policy is not valid. */
export function serverNamesIn(text: string, file: string): string[] {
  const source = yamlSource(text, file);
  readPolicy(source);
  const table = valueAt(source, "servers");
  return table?.kind === "map" ? table.entries.map(({ key }) => key) : [];
}

/** The entries as they are written under `servers`. */
export function entriesAsYaml(entries: JsonObject, indent = "  "): string {
  const document = new Document(entries, { aliasDuplicateObjects: false });
  visit(document, {
    Seq: (_key, list) => void (list.flow = true),
    Pair(_key, { key, value }, path) {
      const isOfEntry = path.filter(isMap).length === 2;
      if (isOfEntry && isScalar(key) && key.value === "sandbox" && isMap(value)) value.flow = true;
    },
  });
  const text = document.toString({ lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true });
  return text.replace(/^(?=.)/gm, indent);
}

/** `text` has `\n` for its line ends. Throws, and so changes nothing, unless the result says what it should. */
export function withServers(text: string, file: string, entries: JsonObject): string {
  const isJson = /\.jsonc?$/i.test(file);
  const { contents: root } = parseDocument(isJson ? blankComments(text) : text);
  const edited = isMap(root) && root.flow
    ? intoFlowRoot(text, root, entries)
    : intoBlockRoot(text, root, entries, isJson);
  const serversOf = (policy: string) => readPolicy(yamlSource(policy, file)).servers ?? [];
  const expected = [...serversOf(text), ...servers(objectSource(entries))];
  const sorted = (list: unknown[]) => list.map(canonicalJson).sort().join("\n");
  try {
    if (sorted(serversOf(edited)) === sorted(expected)) return edited;
  } catch {
    // The same advice holds if the result is not valid.
  }
  refuse({ file }, "It is laid out in a way that the import cannot add to. Paste the entries under servers yourself.");
}

function intoBlockRoot(text: string, root: unknown, entries: JsonObject, isJson: boolean): string {
  const pair = isMap(root) ? serversPair(root) : undefined;
  if (!pair) {
    const before = text === "" || text.endsWith("\n") ? text : `${text}\n`;
    if (isJson) return `${before}${JSON.stringify({ servers: entries }, null, 2)}\n`;
    const indent = isMap(root) ? indentAt(text, root.range![0]) : "";
    return `${before}${before.trim() && "\n"}${indent}servers:\n${entriesAsYaml(entries, `${indent}  `)}`;
  }
  const { key, value } = pair;
  if (isMap(value) && value.items.length > 0) {
    if (value.flow) return intoFlowMap(text, value, entries);
    return afterLineOf(text, endOf(value) - 1, entriesAsYaml(entries, indentAt(text, value.range![0])));
  }
  // The value is blank, `{}`, `[]` or `null`. A comment after it stays.
  const keyStart = isNode(key) ? key.range![0] : 0;
  const [start, end] = isNode(value) ? value.range! : [0, 0];
  const without = start < end ? text.slice(0, start).replace(/ +$/, "") + text.slice(end) : text;
  return afterLineOf(without, keyStart, entriesAsYaml(entries, `${indentAt(text, keyStart)}  `));
}

function intoFlowRoot(text: string, root: YAMLMap, entries: JsonObject): string {
  const { value } = serversPair(root) ?? {};
  if (isMap(value)) return intoFlowMap(text, value, entries);
  if (!isNode(value)) return intoFlowMap(text, root, { servers: entries });
  return text.slice(0, value.range![0]) + JSON.stringify(entries) + text.slice(value.range![1]);
}

/** JSON is valid here in YAML too. The new entries go first, where no comma or comment is in the way. */
function intoFlowMap(text: string, map: YAMLMap, entries: JsonObject): string {
  const afterBrace = map.range![0] + 1;
  const indent = `${indentAt(text, afterBrace)}  `;
  const lines = JSON.stringify(entries, null, 2).slice(2, -2).replace(/^ {2}/gm, indent);
  const ending = map.items.length > 0 ? "," : `\n${indent}`;
  return `${text.slice(0, afterBrace)}\n${lines}${ending}${text.slice(afterBrace)}`;
}

function serversPair(root: YAMLMap): Pair | undefined {
  return root.items.find(({ key }) => isScalar(key) && spelling(String(key.value)) === "servers");
}

/** Where a node's last value ends, before any comments that follow it. */
function endOf(node: unknown): number {
  if (isMap(node) && !node.flow) {
    return Math.max(...node.items.slice(-1).flatMap(({ key, value }) => [key, value].map(endOf)));
  }
  return isNode(node) ? node.range![1] : 0;
}

function afterLineOf(text: string, offset: number, lines: string): string {
  const end = text.indexOf("\n", offset);
  return end < 0 ? `${text}\n${lines}` : text.slice(0, end + 1) + lines + text.slice(end + 1);
}

function indentAt(text: string, offset: number): string {
  return /^ */.exec(text.slice(text.lastIndexOf("\n", offset - 1) + 1))![0];
}
