// Finds a page's main content. Readability says where that is, but its own copy is not used, since it drops tables,
// code and links that it takes for clutter. Whatever lies inside the element that it points to is kept.
import { all, childrenOf, type Node } from "./dom.ts";

/** Readability's time grows with the elements times their depth. A page beyond these is judged by its markup alone. */
const MOST_ELEMENTS = 20_000;
const DEEPEST = 60;
/** With less prose than this, a page is a list or a form, and has no article. */
const LEAST_PROSE = 500;
const MAIN = "main, [role=main]";
const AROUND = "header, footer, aside, dialog, [role=banner], [role=contentinfo], [role=complementary], " +
  "[role=navigation], [role=search], [role=dialog]";

/** `root` itself if the page has no main content that stands apart. It changes the page. */
export async function articleIn(root: Node): Promise<Node> {
  const heading = root.querySelector("h1");
  const mains = all(root, MAIN).filter((main) => !main.parentNode?.closest(MAIN));
  const main = mains.length === 1 && mains[0].textContent.trim() !== "" ? mains[0] : undefined;
  const found = await readableParts(root);
  if (found.length === 0 && !main) return root;

  const holders = holdersOf(found);
  for (const element of all(root, AROUND)) {
    const isInContent = element.parentNode?.closest(`article, section, ${MAIN}`) || (main && element.contains(main));
    if (!isInContent && !holders.has(element) && !element.querySelector("h1, pre")) element.remove();
  }
  const innermost = [...holders].findLast(([, count]) => count === found.length)?.[0] ?? main!;
  const content = widened(innermost, root);
  if (heading && !content.querySelector("h1") && !heading.contains(content)) {
    content.insertBefore(heading, content.firstChild);
  }
  return content;
}

/** The elements of the page whose own text Readability takes for the article's. */
async function readableParts(root: Node): Promise<Node[]> {
  if (depthOf(root) > DEEPEST || measure(root).prose < LEAST_PROSE) return [];
  const elements: Node[] = [];
  const xml = `<html><body>${xmlOf(root, elements)}</body></html>`;
  if (elements.length > MOST_ELEMENTS) return [];
  const { Readability } = await import("npm:@mozilla/readability@0.6.0");
  const { default: Parser } = await import("npm:@mozilla/readability@0.6.0/JSDOMParser.js");
  const kept = new Readability(new Parser().parse(xml, "about:blank")).parse()?.content ?? "";
  return Array.from(kept.matchAll(/<\w+ data-number="(\d+)"/g), ([, number]) => elements[Number(number)]);
}

/** What Readability judges by, as the strict XML that its own parser takes. Each element is numbered in `elements`. */
function xmlOf(node: Node, elements: Node[]): string {
  const escaped = (text: string) => text.replace(/[<>&"]/g, " ");
  if (node.nodeName.startsWith("#")) return node.nodeName === "#text" ? escaped(node.textContent) : "";
  const name = /^\w+$/.test(node.nodeName) ? node.nodeName.toLowerCase() : "div";
  const attributes = ["id", "class", "role", "style", "aria-hidden"]
    .map((key) => node.getAttribute(key) ? ` ${key}="${escaped(node.getAttribute(key)!)}"` : "");
  const start = `<${name} data-number="${elements.push(node) - 1}"${attributes.join("")}>`;
  return `${start}${Array.from(childrenOf(node), (child) => xmlOf(child, elements)).join("")}</${name}>`;
}

/** Each element that is one of `parts` or holds some, outer ones first, with how many. */
function holdersOf(parts: Node[]): Map<Node, number> {
  const counts = new Map<Node, number>();
  for (const part of parts) {
    const line: Node[] = [];
    for (let node: Node | null = part; node; node = node.parentNode) line.push(node);
    for (const node of line.reverse()) counts.set(node, (counts.get(node) ?? 0) + 1);
  }
  return counts;
}

/**
 * Readability picks the densest text, which may be one section of a manual or one post of a thread. So the content grows
 * to its whole `article`, and on until it has two thirds of the page's prose and all of its code and tables.
 */
function widened(start: Node, root: Node): Node {
  const limit = start.closest(MAIN) ?? root;
  const whole = measure(limit);
  let content = start.closest(`article, ${MAIN}, table, pre, ul, ol`) ?? start;
  for (let depth = 0; content !== limit && limit.contains(content) && depth < DEEPEST; depth++) {
    const { prose, blocks } = measure(content);
    const isBlock = content.matches("table, tbody, tr, pre, ul, ol");
    if (!isBlock && blocks === whole.blocks && prose >= whole.prose * 2 / 3) return content;
    content = content.parentNode!;
  }
  return limit;
}

/** The characters outside links, and the number of code blocks and tables of data. */
function measure(node: Node, sum = { prose: 0, blocks: 0 }): { prose: number; blocks: number } {
  if (node.nodeName === "#text") sum.prose += node.textContent.trim().length;
  if (node.nodeName === "PRE" || node.nodeName === "TH") sum.blocks++;
  if (node.nodeName !== "A") { for (const child of childrenOf(node)) measure(child, sum); }
  return sum;
}

function depthOf(node: Node): number {
  return 1 + childrenOf(node).reduce((deepest, child) => Math.max(deepest, depthOf(child)), 0);
}
