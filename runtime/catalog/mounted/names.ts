// The names under which a server's resources and prompts are passed on. Each holds the server's name, in a form that
// nothing else can have: a server's name has no "/" or ":", and neither has a skill's.

export const READER_KINDS = ["resources", "prompts"] as const;

export type ReaderKind = typeof READER_KINDS[number];

const SCHEME = "toolcrib-server://";

/** The unlisted tool through which a server's resources, or its prompts, are read. */
export function readerName(server: string, kind: ReaderKind): string {
  return `${server}-${kind}`;
}

/** The server's own URI follows as it is, so that a template still expands to one of these. */
export function mountedUri(server: string, uri: string): string {
  return `${SCHEME}${server}/${uri}`;
}

export function isMountedUri(uri: string): boolean {
  return uri.slice(0, SCHEME.length).toLowerCase() === SCHEME;
}

export function splitUri(uri: string): { server: string; own: string } | undefined {
  return isMountedUri(uri) ? splitAt(uri.slice(SCHEME.length), "/") : undefined;
}

export function mountedPrompt(server: string, prompt: string): string {
  return `${server}:${prompt}`;
}

export function splitPrompt(name: string): { server: string; own: string } | undefined {
  return splitAt(name, ":");
}

function splitAt(text: string, separator: string): { server: string; own: string } | undefined {
  const at = text.indexOf(separator);
  return at > 0 ? { server: text.slice(0, at), own: text.slice(at + 1) } : undefined;
}
