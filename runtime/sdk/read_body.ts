export interface ResponseBody {
  /** The media type in lower case, without parameters; empty if the server names none. */
  contentType: string;
  /** How many bytes were kept. */
  bytes: number;
  /** The body goes on beyond them. */
  truncated: boolean;
  /** Absent if the body is not text. */
  text?: string;
}

const TEXT_TYPE =
  /^text\/|[/+](json|xml|yaml)$|\/(x-)?(ndjson|jsonl|json-seq|(java|ecma|type)script|yaml|toml|sh|sql|graphql|www-form-urlencoded)$/;
const UNKNOWN_TYPE = /^(|(application|binary)\/octet-stream)$/;
const MARKS = { "utf-8": "\xef\xbb\xbf", "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff" };

/** Reads no more than `maxBytes` of a response, and decodes it if it is text or if its `encoding` is given. */
export async function readBody(response: Response, maxBytes: number, encoding?: string): Promise<ResponseBody> {
  const header = response.headers.get("content-type") ?? "";
  const contentType = header.split(/[;,]/)[0].trim().toLowerCase();
  const { data, truncated } = await readUpTo(response, maxBytes);
  const body = { contentType, bytes: data.length, truncated };
  // `stream` holds back a character that the cap has cut in two.
  const decode = (charset: string, fatal = false) =>
    new TextDecoder(charset, { fatal }).decode(data, { stream: truncated });
  if (encoding !== undefined) return { ...body, text: decode(encoding) };
  const start = String.fromCharCode(...data.subarray(0, 4096));
  if (!(TEXT_TYPE.test(contentType) || UNKNOWN_TYPE.test(contentType)) || /^%PDF-\d/.test(start)) return body;

  const declared = Object.entries(MARKS).find(([, mark]) => start.startsWith(mark))?.[0] ??
    known(/;\s*charset\s*=\s*["']?([\w:.-]+)/i.exec(header)?.[1]) ?? declaredWithin(start, contentType);
  let text: string;
  try {
    text = decode(declared ?? "utf-8", declared === undefined);
  } catch {
    if (UNKNOWN_TYPE.test(contentType)) return body;
    text = decode("windows-1252");
  }
  // Servers mislabel files, and text has no NUL.
  return text.slice(0, 4096).includes("\0") ? body : { ...body, text };
}

async function readUpTo({ body }: Response, maxBytes: number): Promise<{ data: Uint8Array; truncated: boolean }> {
  const chunks: BlobPart[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk.subarray(0, maxBytes - size));
    size += chunk.length;
    // Leaving the loop cancels the stream, which closes the connection.
    if (size > maxBytes) break;
  }
  return { data: await new Blob(chunks).bytes(), truncated: size > maxBytes };
}

function declaredWithin(start: string, contentType: string): string | undefined {
  if (!/html|xml|^$/.test(contentType)) return undefined;
  const found = /^<\?xml[^>]*?encoding\s*=\s*["']([\w:.-]+)/.exec(start) ??
    /<meta\s[^>]*?charset\s*=\s*["']?([\w:.-]+)/i.exec(start.replace(/<!--.*?-->/gs, ""));
  const charset = known(found?.[1]);
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  return charset?.startsWith("utf-16") ? "utf-8" : charset;
}

function known(label: string | undefined): string | undefined {
  try {
    return label === undefined ? undefined : new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}
