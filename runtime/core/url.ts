import { decodeText, UTF8 } from "./files/encoding.ts";

export function isWeb({ protocol }: URL): boolean {
  return protocol === "http:" || protocol === "https:";
}

/** The port of an http(s) URL, which is the scheme's default if the URL names none. */
export function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === "https:" ? 443 : 80));
}

/** A URL writes an IPv6 address in brackets, and sockets and certificates take it without. */
export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[|\]$/g, "");
}

/** Such a name always means this machine, and is never looked up. */
export function isLocalhost(name: string): boolean {
  return /(^|\.)localhost$/.test(name);
}

/** `hostname` is as a URL spells it. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Unlike `decodeURIComponent`, one bad escape does not keep the others from being read. */
export function percentDecoded(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (run) => decodeText(Uint8Array.fromHex(run.replaceAll("%", "")), UTF8));
}
