// Makes a parsed page hold what a browser would show of it, once each.
import { all, childrenOf, type Node } from "./dom.ts";

/** The attribute of an element that stands for a formula, with its TeX as text. */
export const FORMULA = "data-toolcrib-formula";

const UNREAD =
  `title, script:not([${FORMULA}]), style, noscript, template, svg, canvas, iframe, object, select, nav, ` +
  "pre button, [hidden]:not([hidden=until-found])";

export function showAsBrowser(root: Node): void {
  placeStreamedParts(root);
  keepOneCopyOfFormulas(root);
  for (const element of all(root, UNREAD)) element.remove();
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
    formula.textContent = mark + tex.trim() + mark;
    formula.setAttribute(FORMULA, "true");
  }
}

const TEX: Record<string, (parts: string[]) => string> = {
  msup: ([base, power]) => `${base}^{${power}}`,
  msub: ([base, index]) => `${base}_{${index}}`,
  msubsup: ([base, index, power]) => `${base}_{${index}}^{${power}}`,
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
