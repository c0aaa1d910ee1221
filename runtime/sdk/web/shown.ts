// Makes a parsed page hold what a browser would show of it, once each.
import { all, childrenOf, type Node } from "./dom.ts";

/** The attribute of an element that stands for a formula, with its TeX as text. */
export const FORMULA = "data-toolcrib-formula";

const UNREAD = "title, script, style, noscript, template, svg, canvas, iframe, object, select, nav, pre button, " +
  "[hidden]:not([hidden=until-found])";

export function showAsBrowser(root: Node): void {
  placeStreamedParts(root);
  keepOneCopyOfFormulas(root);
  spellOutMarks(root);
  for (const element of all(root, UNREAD)) remove(element);
}

/** React sends a page's slow parts last and hidden, each with a script that names it and the place that it goes to. */
function placeStreamedParts(root: Node): void {
  const moves = all(root, "script").flatMap(({ textContent }) =>
    Array.from(textContent.matchAll(/\$R([CRS])\("([^"]{1,100})","([^"]{1,100})"/g))
  );
  if (moves.length === 0) return;
  const byId = new Map(all(root, "[id]").map((element) => [element.getAttribute("id"), element]));
  for (const [, kind, first, second] of moves) {
    const [place, part] = (kind === "S" ? [second, first] : [first, second]).map((id) => byId.get(id));
    if (!place?.parentNode || !part?.parentNode || part.contains(place)) continue;
    part.remove();
    if (kind !== "S") removeFallback(place);
    for (const child of [...childrenOf(part)]) place.parentNode.insertBefore(child, place);
    place.remove();
  }
}

/** React's comments mark where each part starts and ends. The parser drops comments, so they become elements. */
export function withStreamMarks(html: string): string {
  return html.replace(/<!--(\/?\$)[?!~]?-->/g, '<template data-mark="$1"></template>');
}

/** What is shown meanwhile reaches to the end of the part, and may hold other parts. */
function removeFallback(place: Node): void {
  for (let depth = 0; place.nextSibling; place.parentNode!.removeChild(place.nextSibling)) {
    const mark = place.nextSibling.nodeName === "TEMPLATE" && place.nextSibling.getAttribute("data-mark");
    if (mark === "/$" && depth-- === 0) return;
    if (mark === "$") depth++;
  }
}

/** KaTeX, MathJax and Wikipedia each give a formula as MathML, as its TeX, and as a picture or styled text. */
function keepOneCopyOfFormulas(root: Node): void {
  for (const source of all(root, 'math, script[type^="math/tex"]')) {
    const tex = source.nodeName === "SCRIPT"
      ? source.textContent
      : source.querySelector('annotation[encoding="application/x-tex"]')?.textContent ??
        source.getAttribute("alttext") ?? texOf(source);
    const isBlock = source.getAttribute("display") === "block" || /display/.test(source.getAttribute("type") ?? "");
    const mark = isBlock ? "$$" : "$";
    const formula = source.closest(".katex, .mwe-math-element, mjx-container") ?? source;
    replaceByText(formula, mark + tex.trim() + mark).setAttribute(FORMULA, "true");
  }
}

/** A task list or a table of features says yes and no with boxes and icons, which have no text. */
function spellOutMarks(root: Node): void {
  for (const box of all(root, "li input[type=checkbox], td input[type=checkbox]")) {
    const isTask = box.getAttribute("disabled") !== null || box.closest("td");
    if (isTask) replaceByText(box, box.getAttribute("checked") === null ? "☐" : "☑");
  }
  for (const icon of all(root, "td svg")) {
    const label = icon.getAttribute("aria-label") ?? icon.querySelector("title")?.textContent;
    if (label) replaceByText(icon, label);
  }
}

function replaceByText(element: Node, text: string): Node {
  const span = element.ownerDocument.createElement("span");
  span.textContent = text;
  element.parentNode?.insertBefore(span, element);
  remove(element);
  return span;
}

/** The parser has joined each run of spaces into its first, so the space after an element may be inside it. */
function remove(element: Node): void {
  if (element.textContent.endsWith(" ") && !element.closest("pre")) {
    element.parentNode?.insertBefore(element.ownerDocument.createTextNode(" "), element);
  }
  element.remove();
}

const raised = ([base, power]: string[]) => `${base}^{${power}}`;
const lowered = ([base, index]: string[]) => `${base}_{${index}}`;
const loweredAndRaised = ([base, index, power]: string[]) => `${base}_{${index}}^{${power}}`;

const TEX: Record<string, (parts: string[]) => string> = {
  msup: raised,
  mover: raised,
  msub: lowered,
  munder: lowered,
  msubsup: loweredAndRaised,
  munderover: loweredAndRaised,
  mfrac: ([above, below]) => `\\frac{${above}}{${below}}`,
  msqrt: (parts) => `\\sqrt{${parts.join("")}}`,
  mroot: ([base, degree]) => `\\sqrt[${degree}]{${base}}`,
  semantics: ([shown = ""]) => shown,
};

/** For MathML that comes without its TeX. It keeps apart what would otherwise run together. */
function texOf(element: Node): string {
  if (element.children.length === 0) return element.textContent.trim();
  const parts = Array.from(element.children, texOf);
  const name = element.nodeName.toLowerCase();
  return Object.hasOwn(TEX, name) ? TEX[name](parts) : parts.join(/^m(table|tr)$/.test(name) ? ", " : "");
}
