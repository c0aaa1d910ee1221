// What Turndown's own rules would lose or leave out.
import { all, childrenOf, newConverter, type Node, oneLine } from "./dom.ts";
import { FORMULA } from "./shown.ts";

/** `base` is what the page's links are relative to. It changes the page. */
export async function markdownOf(root: Node, base: string): Promise<string> {
  const address = (node: Node, attribute: string) => {
    const written = node.getAttribute(attribute);
    const url = written === null ? null : URL.parse(written, base);
    if (!url || /^(javascript|data|blob):$/.test(url.protocol)) return undefined;
    return url.href.replace(/[() ]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
  };
  for (const table of all(root, "table").filter(holdsData)) fillGrid(table);
  const inGrid = (...names: string[]) => (node: Node) => names.includes(node.nodeName) && !!node.closest(`[${GRID}]`);
  return (await newConverter())
    .addRule("link", {
      filter: "a",
      replacement(content, node) {
        const href = address(node, "href");
        // A link around a block, such as code or a table, could not hold it.
        if (href && node.querySelector("pre, table")) return `${content}<${href}>\n\n`;
        return href && content.trim() ? `[${oneLine(content)}](${href})` : content;
      },
    })
    .addRule("image", {
      filter: "img",
      replacement(_, node) {
        const src = address(node, "src") ?? address(node, "data-src");
        const alt = oneLine(node.getAttribute("alt") ?? "").replace(/[[\]\\]/g, "\\$&");
        return src && alt ? `![${alt}](${src})` : alt;
      },
    })
    .addRule("heading", {
      filter: ["h1", "h2", "h3", "h4", "h5", "h6"],
      replacement: (content, { nodeName }) => `\n\n${"#".repeat(Number(nodeName[1]))} ${oneLine(content)}\n\n`,
    })
    .addRule("raised or lowered", {
      filter: ["sup", "sub"],
      replacement(content, { nodeName }) {
        const tag = nodeName.toLowerCase();
        // A footnote's link already stands apart from the text.
        return /^\[.*\)$/.test(content) ? content : `<${tag}>${content}</${tag}>`;
      },
    })
    .addRule("struck out", {
      filter: ["del", "s", "strike"],
      replacement: (content) => content.replace(/\S.*/g, "~~$&~~"),
    })
    .addRule("formula", {
      filter: (node) => !!node.getAttribute(FORMULA),
      replacement: (_, { textContent }) => textContent,
    })
    .addRule("preformatted", { filter: "pre", replacement: (_, node) => fenced(node) })
    .addRule("code in a cell", {
      filter: inGrid("PRE"),
      replacement(_, node) {
        const code = codeIn(node).trim();
        const ticks = fenceFor(code, 1);
        return ticks.length === 1 ? ` \`${code}\` ` : ` ${ticks} ${code} ${ticks} `;
      },
    })
    .addRule("row", {
      filter: inGrid("TR"),
      replacement(content, row) {
        // Turndown passes an empty cell by its rules, and leaves a blank line for it.
        const cells = content.replaceAll("\n\n", "  |").replaceAll("\n", "");
        return `\n|${cells}${row.getAttribute(HEAD) ? `\n|${" --- |".repeat(cellsOf(row).length)}` : ""}\n`;
      },
    })
    .addRule("cell", {
      filter: inGrid("TH", "TD"),
      replacement: (content) => ` ${oneLine(content).replaceAll("|", "\\|")} |`,
    })
    .addRule("caption", { filter: "caption", replacement: (content) => `\n\n${content}\n\n` })
    .addRule("rows", { filter: inGrid("THEAD", "TBODY", "TFOOT"), replacement: (content) => content })
    .turndown(root)
    .trimStart();
}

function fenced(pre: Node): string {
  const code = codeIn(pre);
  const classes = [pre.querySelector("code"), pre, pre.parentNode].map((node) => node?.getAttribute("class")).join(" ");
  const language = /\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1] ?? "";
  const fence = fenceFor(code, 3);
  return `\n\n${fence}${language}\n${code}\n${fence}\n\n`;
}

/** More backticks than `code` has in a row. */
function fenceFor(code: string, least: number): string {
  return "`".repeat((code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

function codeIn(pre: Node): string {
  return linesIn(pre).join("").trimEnd();
}

/** Highlighters end a line with a line break, with `<br>`, or by putting it in a block of its own. */
function linesIn(node: Node, pieces: string[] = []): string[] {
  const isBlock = /^(DIV|P|LI|TR)$/.test(node.nodeName);
  const endLine = () => isBlock && pieces.length > 0 && !pieces.at(-1)!.endsWith("\n") && pieces.push("\n");
  if (node.nodeName === "#text" && node.textContent !== "") pieces.push(node.textContent);
  if (node.nodeName === "BR") pieces.push("\n");
  endLine();
  for (const child of childrenOf(node)) linesIn(child, pieces);
  endLine();
  return pieces;
}

const GRID = "data-toolcrib-grid";
const HEAD = "data-toolcrib-head";
/** A merged cell's value is repeated in each of its rows, and a heading's in each of its columns, unless it is longer than this. */
const LONGEST_REPEATED = 100;
/** A span can name a thousand columns. A table gets at most this many added cells for each of its own. */
const MOST_ADDED = 10;

/**
 * A table around headings, code or other tables only lays the page out, and reads better as paragraphs. One with column
 * headings is kept if its code is in single lines, which a cell can hold.
 */
function holdsData(table: Node): boolean {
  if (table.querySelector("table, h1, h2, h3")) return false;
  const code = all(table, "pre").map(codeIn);
  return code.length === 0 || (!!table.querySelector("th") && !code.some((text) => text.includes("\n")));
}

function cellsOf(row: Node): Node[] {
  return Array.from(row.children).filter(({ nodeName }) => nodeName === "TD" || nodeName === "TH");
}

/** Markdown has no merged cells, and drops what lies beyond the first row's width. So cells are added. */
function fillGrid(table: Node): void {
  const rows = all(table, "tr");
  let allowance = MOST_ADDED * table.querySelectorAll("td, th").length + 100;
  const add = (row: Node, text = "") => {
    const cell = table.ownerDocument.createElement("td");
    cell.textContent = text;
    row.appendChild(cell);
  };
  /** For each column, the text of the cell above, and the first row that it leaves free. */
  let above: { text: string; end: number }[] = [];
  let width = 0;
  rows.forEach((row, y) => {
    if (row.parentNode !== rows[y - 1]?.parentNode) above = [];
    let x = 0;
    const cells = cellsOf(row);
    // The row is filled again from its start, since this parser is slow to insert in the middle.
    for (const cell of cells.toReversed()) cell.remove();
    for (const cell of cells) {
      while (above[x]?.end > y && allowance-- > 0) add(row, above[x++].text);
      row.appendChild(cell);
      const rowspan = parseInt(cell.getAttribute("rowspan") ?? "");
      const text = oneLine(cell.textContent);
      const place = {
        text: text.length <= LONGEST_REPEATED ? text : "",
        end: rowspan === 0 ? Infinity : y + (rowspan || 1),
      };
      above[x++] = place;
      for (let more = parseInt(cell.getAttribute("colspan") ?? ""); more > 1 && allowance-- > 0; more--) {
        add(row, cell.nodeName === "TH" && cells.length > 1 ? place.text : "");
        above[x++] = place;
      }
    }
    for (; x < above.length && allowance-- > 0; x++) add(row, above[x].end > y ? above[x].text : "");
    width = Math.max(width, x);
  });
  const hasContent = (row: Node) => row.textContent.trim() !== "" || row.querySelector('img[alt]:not([alt=""])');
  for (const row of rows.filter((row) => !hasContent(row))) row.remove();
  const head = rows.find(hasContent);
  for (let x = head ? cellsOf(head).length : width; x < width; x++) add(head!);
  head?.setAttribute(HEAD, "true");
  table.setAttribute(GRID, "true");
}
