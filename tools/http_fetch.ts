import { defineTool, joinNotices, readBody, ToolError, z } from "toolcrib";
import { htmlToMarkdown } from "toolcrib/web";

const MOST_BYTES = 4 * 1024 * 1024;
/** Less than this around an article is a logo and a copyright line. */
const NOTICED_CHARACTERS = 200;
const SHOWN_HEADERS = /^(location|link|retry-after|etag|last-modified|content-length|allow|(x-)?ratelimit.*)$/;

export default defineTool({
  description: "Make an HTTP request. A web page comes back as Markdown, other text as it is, and a binary file as " +
    "its type and size. Any status is a result. Long content comes in pages.",
  classification: "EXTERNAL",
  category: "web_operations",
  permissions: { net: ["*"], host: ["fetch"] },
  sensitive: ["headers"],
  inputSchema: z.strictObject({
    url: z.string().describe("A full http(s) URL"),
    method: z.string().default("GET").describe("Such as POST"),
    headers: z.record(z.string(), z.string()).optional().describe("Request headers, by name"),
    body: z.string().optional().describe("The request's body. Name its Content-Type in headers"),
    raw: z.boolean().optional().describe("Give HTML as it is, not as Markdown"),
    encoding: z.string().refine(isEncoding, "Not an encoding. Use one such as utf-8, gbk or shift_jis").optional()
      .describe("If the text is garbled"),
    offset: z.int().min(0).optional().describe("How many characters to skip"),
    limit: z.int().min(1).max(25_000).default(20_000).describe("The most characters to give"),
  }),
  outputSchema: z.object({
    url: z.string(),
    status: z.number(),
    headers: z.record(z.string(), z.string()),
    contentType: z.string(),
    bytes: z.number(),
    truncated: z.boolean(),
    title: z.string().optional(),
    content: z.string().optional(),
    totalCharacters: z.number().optional(),
    next: z.object({ offset: z.number() }).optional(),
  }),
  async execute({ url, method, headers, body, raw, encoding, offset = 0, limit }, ctx) {
    const isRepeatable = /^(GET|HEAD)$/i.test(method);
    if (offset > 0 && !isRepeatable) {
      throw new ToolError(`offset is for GET alone: each page would send the ${method} again.`, "INVALID_INPUT");
    }
    const response = await ctx.fetch(url, { method, headers, body: body || undefined });
    const { text, ...about } = await readBody(response, MOST_BYTES, encoding);
    const shown = Object.fromEntries([...response.headers].filter(([name]) => SHOWN_HEADERS.test(name)));
    const head = { url: response.url, status: response.status, headers: shown, ...about };
    const cut = about.truncated && `The download was stopped at ${MOST_BYTES} bytes.`;
    if (text === undefined) return noting(head, "The body is not text, so it is not shown.", cut);

    const isHtml = /^(text\/html|application\/xhtml\+xml)$/.test(about.contentType) ||
      (about.contentType === "" && /^\s*<(!doctype html|html)/i.test(text));
    const page = isHtml && !raw ? await htmlToMarkdown(text, response.url, { article: true }) : undefined;
    const whole = page?.markdown ?? text;
    if (offset > 0 && offset >= whole.length && response.ok) {
      throw new ToolError(`offset ${offset} is past the end: there are ${whole.length} characters.`, "INVALID_INPUT");
    }
    // A page never ends between the halves of a character.
    const end = offset + limit + ((whole.codePointAt(offset + limit - 1) ?? 0) > 0xffff ? 1 : 0);
    const next = end < whole.length && isRepeatable ? { offset: end } : undefined;
    return noting(
      { ...head, title: page?.title, content: whole.slice(offset, end), totalCharacters: whole.length, next },
      end < whole.length && "This is only a part of the content.",
      next && `To read on, call again with ${JSON.stringify(next)}.`,
      page && whole === "" && text !== "" && "The page has no text. It may need JavaScript; raw: true shows its HTML.",
      (page?.leftOut ?? 0) > NOTICED_CHARACTERS && "This is the page's main content. raw: true gives all of its HTML.",
      cut,
    );
  },
});

function isEncoding(label: string): boolean {
  try {
    new TextDecoder(label);
    return true;
  } catch {
    return false;
  }
}

function noting<Data>(data: Data, ...notices: (string | false | undefined)[]) {
  return { success: true as const, data, notice: joinNotices(...notices) };
}
