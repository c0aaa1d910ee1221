/** The part of the DOM that these tools use. Deno has no types for it, and Turndown ships none. */
export interface Element {
  nodeName: string;
  textContent: string;
  parentNode: Element | null;
  getAttribute(name: string): string | null;
  closest(selector: string): Element | null;
  querySelector(selector: string): Element | null | undefined;
  querySelectorAll(selector: string): ArrayLike<Element>;
  remove(): void;
}

interface Rule {
  filter: string | string[] | ((node: Element) => boolean);
  replacement(content: string, node: Element): string;
}

export interface Converter {
  addRule(name: string, rule: Rule): Converter;
  turndown(html: string | Element): string;
}

/** Loaded on first use, so that a call that meets no HTML does not wait for it. */
export async function converter(): Promise<Converter> {
  const { default: Turndown } = await import("npm:turndown@7.2.5");
  return new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-", hr: "---" });
}

/** Parses with Turndown's own parser, which it shows only to a rule. */
export async function parseHtml(html: string): Promise<Element> {
  const stop = new Error("Parsed.");
  let root: Element | undefined;
  const filter = (node: Element) => {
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

export function textOf(element: Element | null | undefined): string {
  return element?.textContent.replace(/\s+/g, " ").trim() ?? "";
}
