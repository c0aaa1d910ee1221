// "toolcrib/web": parses HTML, and turns it into Markdown.

const UNREAD = "title, script, style, noscript, template, svg, canvas, iframe, object, select, nav, [hidden]";

/** A page as Markdown with absolute links; nothing if it nests too deep to convert. */
export async function htmlToMarkdown(
  html: string,
  url: string,
): Promise<{ title?: string; markdown: string } | undefined> {
  try {
    const root = await parseHtml(html);
    const title = textOf(root.querySelector("title")).slice(0, 300) || undefined;
    const base = URL.parse(root.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;
    for (const element of Array.from(root.querySelectorAll(UNREAD))) element.remove();
    return { title, markdown: (await converterFor(base)).turndown(root) };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
}

async function converterFor(base: string) {
  const address = (node: HtmlElement, attribute: string) => {
    const written = node.getAttribute(attribute);
    const url = written === null ? null : URL.parse(written, base);
    if (!url || /^(javascript|data|blob):$/.test(url.protocol)) return undefined;
    return url.href.replace(/[() ]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
  };
  const inDataTable = (...names: string[]) => (node: HtmlElement) => names.includes(node.nodeName) && !!headRowOf(node);
  return (await converter())
    .addRule("link", {
      filter: "a",
      replacement(content, node) {
        const href = address(node, "href");
        return href && content.trim() ? `[${oneLine(content)}](${href})` : content;
      },
    })
    .addRule("image", {
      filter: "img",
      replacement(_, node) {
        const [src, alt] = [address(node, "src"), oneLine(node.getAttribute("alt") ?? "").replace(/[[\]\\]/g, "\\$&")];
        return src && alt ? `![${alt}](${src})` : alt;
      },
    })
    .addRule("preformatted", {
      filter: (node) => node.nodeName === "PRE" && !node.querySelector("code"),
      replacement(_, { textContent }) {
        const longest = (textContent.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
        const fence = "`".repeat(longest + 1);
        return `\n\n${fence}\n${textContent.trimEnd()}\n${fence}\n\n`;
      },
    })
    .addRule("row", {
      filter: inDataTable("TR"),
      replacement(content, row) {
        // Turndown passes an empty cell by its rules, and leaves a blank line for it.
        const cells = content.replaceAll("\n\n", "  |").replaceAll("\n", "");
        const isFirst = headRowOf(row) === row;
        return `\n|${cells}${isFirst ? `\n|${" --- |".repeat(row.querySelectorAll("th, td").length)}` : ""}\n`;
      },
    })
    .addRule("cell", {
      filter: inDataTable("TH", "TD"),
      replacement: (content) => ` ${oneLine(content).replaceAll("|", "\\|")} |`,
    })
    .addRule("rows", { filter: inDataTable("THEAD", "TBODY", "TFOOT"), replacement: (content) => content });
}

/** A query visits the whole table, which is too slow to do for each row. */
const headRows = new WeakMap<HtmlElement, HtmlElement | null | undefined>();

/** None for a table around headings or other tables: that only lays the page out, and reads better as paragraphs. */
function headRowOf(part: HtmlElement): HtmlElement | null | undefined {
  const table = part.closest("table");
  if (table && !headRows.has(table)) {
    headRows.set(table, table.querySelector("table, h1, h2, h3, pre") ? null : table.querySelector("tr"));
  }
  return table && headRows.get(table);
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** The part of the DOM that these tools use. Deno has no types for it, and Turndown ships none. */
interface HtmlElement {
  nodeName: string;
  textContent: string;
  parentNode: HtmlElement | null;
  getAttribute(name: string): string | null;
  closest(selector: string): HtmlElement | null;
  querySelector(selector: string): HtmlElement | null | undefined;
  querySelectorAll(selector: string): ArrayLike<HtmlElement>;
  remove(): void;
}

interface Rule {
  filter: string | string[] | ((node: HtmlElement) => boolean);
  replacement(content: string, node: HtmlElement): string;
}

interface Converter {
  addRule(name: string, rule: Rule): Converter;
  turndown(html: string | HtmlElement): string;
}

/** Loaded on first use, so that a call that meets no HTML does not wait for it. */
async function converter(): Promise<Converter> {
  const { default: Turndown } = await import("npm:turndown@7.2.5");
  return new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-", hr: "---" });
}

/** Parses with Turndown's own parser, which it shows only to a rule. */
export async function parseHtml(html: string): Promise<HtmlElement> {
  const stop = new Error("Parsed.");
  let root: HtmlElement | undefined;
  const filter = (node: HtmlElement) => {
    root = node.parentNode!;
    throw stop;
  };
  try {
    // The first element is ours, so the rule is reached before anything is converted.
    (await converter()).addRule("root", { filter, replacement: () => "" }).turndown(`<br>${html}`);
  } catch (error) {
    if (error !== stop) throw error;
  }
  root!.querySelector("br")!.remove();
  return root!;
}

/** The text of an element, on one line. */
export function textOf(element: HtmlElement | null | undefined): string {
  return element?.textContent.replace(/\s+/g, " ").trim() ?? "";
}
