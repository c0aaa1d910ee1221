// "toolcrib/web": parses HTML, and turns it into Markdown.
import { articleIn } from "./article.ts";
import { type HtmlElement, parse, textOf } from "./dom.ts";
import { markdownOf } from "./markdown.ts";
import { showAsBrowser, withStreamMarks } from "./shown.ts";

export { textOf };

/**
 * A page as Markdown with absolute links; nothing if it nests too deep to convert. With `article`, what stands around
 * the page's main content is left out, and `leftOut` counts the characters of that.
 */
export async function htmlToMarkdown(
  html: string,
  url: string,
  { article = false } = {},
): Promise<{ title?: string; markdown: string; leftOut?: number } | undefined> {
  try {
    const root = await parse(withStreamMarks(html));
    const title = textOf(root.querySelector("title")).slice(0, 300) || undefined;
    const base = URL.parse(root.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;
    showAsBrowser(root);
    if (!article) return { title, markdown: await markdownOf(root, base) };
    const size = textOf(root).length;
    const content = await articleIn(root);
    return { title, leftOut: size - textOf(content).length, markdown: await markdownOf(content, base) };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
}

export function parseHtml(html: string): Promise<HtmlElement> {
  return parse(html);
}
