// The parsed page.

/** The part of the DOM that tools may rely on. Deno has no types for it, and Turndown ships none. */
export interface HtmlElement {
  nodeName: string;
  textContent: string;
  parentNode: HtmlElement | null;
  getAttribute(name: string): string | null;
  closest(selector: string): HtmlElement | null;
  querySelector(selector: string): HtmlElement | null | undefined;
  querySelectorAll(selector: string): ArrayLike<HtmlElement>;
  remove(): void;
}

/** The rest of it that this library uses. A text or a comment has only the members that are not an element's. */
export interface Node extends HtmlElement {
  parentNode: Node | null;
  firstChild: Node | null;
  nextSibling: Node | null;
  children: ArrayLike<Node>;
  ownerDocument: { createElement(name: string): Node; createTextNode(text: string): Node };
  closest(selector: string): Node | null;
  querySelector(selector: string): Node | null | undefined;
  querySelectorAll(selector: string): ArrayLike<Node>;
  setAttribute(name: string, value: string): void;
  matches(selector: string): boolean;
  contains(other: Node): boolean;
  insertBefore(child: Node, before: Node | null): void;
  appendChild(child: Node): void;
  removeChild(child: Node): void;
}

export interface Converter {
  addRule(name: string, rule: Rule): Converter;
  turndown(html: string | Node): string;
}

interface Rule {
  filter: string | string[] | ((node: Node) => boolean);
  replacement(content: string, node: Node): string;
}

/** Loaded on first use, so that a call that meets no HTML does not wait for it. */
export async function newConverter(): Promise<Converter> {
  const { default: Turndown } = await import("npm:turndown@7.2.5");
  return new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-", hr: "---" });
}

/** Parses with Turndown's own parser, which it shows only to a rule. */
export async function parse(html: string): Promise<Node> {
  const stop = new Error("Parsed.");
  let root: Node | undefined;
  const filter = (node: Node) => {
    root = node.parentNode!;
    throw stop;
  };
  try {
    // The first element is ours, so the rule is reached before anything is converted.
    (await newConverter()).addRule("root", { filter, replacement: () => "" }).turndown(`<br>${html}`);
  } catch (error) {
    if (error !== stop) throw error;
  }
  root!.querySelector("br")!.remove();
  return root!;
}

export function all(root: Node, selector: string): Node[] {
  return Array.from(root.querySelectorAll(selector));
}

export function* childrenOf(parent: Node): Generator<Node> {
  for (let child = parent.firstChild; child; child = child.nextSibling) yield child;
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** The text of an element, on one line. */
export function textOf(element: HtmlElement | null | undefined): string {
  return oneLine(element?.textContent ?? "");
}
