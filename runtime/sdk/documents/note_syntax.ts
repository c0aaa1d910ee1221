// What notes add to Markdown: front matter, comments, wiki links, footnotes, block ids and callouts.
import type { MarkdownIt, StateBlock, StateInline } from "npm:markdown-it@15.0.3";

/** It opens with a property, or is empty. Other text between two rules is printed. */
const FRONT_MATTER = /^---[ \t]*\r?\n(?:(?=(?:[ \t]*(?:#.*)?\r?\n)*[^\s#:][^:\r\n]*:\s)[^]*?\n)??---[ \t]*(?:\r?\n|$)/;

export function frontMatterOf(content: string): string {
  return FRONT_MATTER.exec(content)?.[0] ?? "";
}

/** A comment may span paragraphs, so it is removed before they are parsed. `content` has LF line ends. */
export function withoutComments(content: string, markdown: MarkdownIt, warnings: Set<string>): string {
  if (!content.includes("%%")) return content;
  const lines = content.split("\n");
  const blank = (text: string) => text.replace(/[^\n]/g, " ");
  for (const { type, map } of markdown.parse(content, {})) {
    if (type !== "fence" && type !== "code_block") continue;
    for (let line = map![0]; line < map![1]; line++) lines[line] = blank(lines[line]);
  }
  const prose = lines.join("\n").replace(/\\[%`]|(?<!`)(`{1,9})(?!`)[^\n]{1,2000}?(?<!`)\1(?!`)/g, blank);
  let [kept, done] = ["", 0];
  for (let start; (start = prose.indexOf("%%", done)) >= 0;) {
    const end = content.indexOf("%%", start + 2);
    const before = content.slice(done, start);
    const indent = before.slice(before.lastIndexOf("\n") + 1);
    const opensLine = /^[ \t>]*$/.test(indent) && (content[start - indent.length - 1] ?? "\n") === "\n";
    if (end < 0 && !opensLine) break;
    if (end < 0) {
      warnings.add("A %% comment is never closed, so all that follows it is left out.");
      return kept + before;
    }
    // A line that held only a comment would otherwise end its table or paragraph.
    const fillsLines = opensLine && content[end + 2] === "\n";
    kept += fillsLines ? before.slice(0, before.length - indent.length) : before;
    done = end + (fillsLines ? 3 : 2);
  }
  return kept + content.slice(done);
}

const WIKI_LINK = /(!?)\[\[([^[\]\n]{1,1000})\]\](?!\()/y;

/** An inline rule. `[[target|alias]]` becomes the text that a note shows, and `![[target|300]]` an image. */
export function wikiLink(state: StateInline, silent: boolean): boolean {
  WIKI_LINK.lastIndex = state.pos;
  const match = WIKI_LINK.exec(state.src);
  if (!match || WIKI_LINK.lastIndex > state.posMax) return false;
  state.pos = WIKI_LINK.lastIndex;
  if (silent) return true;
  const [target, ...aliases] = match[2].split("|").map((part) => part.trim());
  const name = target.split("#").filter(Boolean).join(" > ");
  const token = state.push(match[1] ? "image" : "text", "", 0);
  token.content = aliases.join("|") || name;
  if (!match[1]) return true;
  token.attrSet("src", encodeURIComponent(target.split("#")[0].toWellFormed()));
  if (/^\d+(x\d+)?$/.test(token.content)) token.content = `${name}|${token.content}`;
  return true;
}

const FOOTNOTE = /\[\^([^[\]\s]{1,100})\]/y;

/** An inline rule. `[^1]` becomes "[1]". */
export function footnoteMark(state: StateInline, silent: boolean): boolean {
  FOOTNOTE.lastIndex = state.pos;
  const match = FOOTNOTE.exec(state.src);
  const end = FOOTNOTE.lastIndex;
  // Without its footnote, it is more likely a regular expression.
  if (!match || end > state.posMax || !footnotesOf(state.env).has(match[1].toLowerCase())) return false;
  state.pos = end;
  if (!silent) state.push("text", "", 0).content = `[${match[1]}]`;
  return true;
}

/** A block rule. `[^1]: Text` becomes a paragraph. CommonMark would take a short one for a link's address, and hide it. */
export function footnote(state: StateBlock, line: number, _end: number, silent: boolean): boolean {
  FOOTNOTE.lastIndex = state.bMarks[line] + state.tShift[line];
  const match = FOOTNOTE.exec(state.src);
  if (!match || state.src[FOOTNOTE.lastIndex] !== ":") return false;
  if (silent) return true;
  footnotesOf(state.env).add(match[1].toLowerCase());
  state.push("paragraph_open", "p", 1);
  const content = `${match[0]} ${state.src.slice(FOOTNOTE.lastIndex + 1, state.eMarks[line]).trim()}`;
  Object.assign(state.push("inline", "", 0), { content, children: [] });
  state.push("paragraph_close", "p", -1);
  state.line = line + 1;
  return true;
}

/** The labels of a text's footnotes are kept in the parser's `env`, as those of its links are. */
function footnotesOf(env: object): Set<string> {
  return (env as { footnotes?: Set<string> }).footnotes ??= new Set();
}

/** What a link to a paragraph points at. A shorter one is more likely a power, as in "x ^2". */
export const BLOCK_ID = /(?:^|\s)\^[a-z\d-]{4,}$/i;

const CALLOUT = /^\[!([^\]\s|]+)(?:\|[^\]\n]*)?\][+-]?[ \t]*(.*)\n?/;
const CALLOUT_COLORS: [types: RegExp, color: string][] = [
  [/^(tip|hint|important|success|check|done)$/, "1A7F37"],
  [/^(warning|caution|attention|question|help|faq)$/, "B35900"],
  [/^(danger|error|bug|failure|fail|missing)$/, "CF222E"],
  [/^example$/, "8250DF"],
];

/** The parts of a quote's first paragraph, if that makes it a callout. */
export function calloutOf(paragraph: string): { title: string; body: string; color: string } | undefined {
  const match = CALLOUT.exec(paragraph);
  if (!match) return undefined;
  const type = match[1].toLowerCase();
  return {
    title: match[2] || type[0].toUpperCase() + type.slice(1),
    body: paragraph.slice(match[0].length),
    color: CALLOUT_COLORS.find(([types]) => types.test(type))?.[1] ?? "0969DA",
  };
}
