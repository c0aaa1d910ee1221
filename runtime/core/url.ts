export function isWeb({ protocol }: URL): boolean {
  return protocol === "http:" || protocol === "https:";
}

/** Of a web address, whether or not it names one. */
export function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === "https:" ? 443 : 80));
}

/** Unlike `decodeURIComponent`, one bad escape does not keep the others from being read. */
export function percentDecoded(text: string): string {
  return text.replace(
    /(?:%[\da-f]{2})+/gi,
    (run) => new TextDecoder().decode(Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16))),
  );
}
