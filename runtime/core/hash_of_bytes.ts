/** SHA-256 by Web Crypto. It is apart from `sha256.ts` so that a tool's process loads no package for it. */
export async function hashOfBytes(bytes: Uint8Array): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as Uint8Array<ArrayBuffer>)).toHex();
}
