// A Deno that is too old must be able to run this file, so it imports nothing and uses nothing recent.

/** Up to 2.9.1, a tool with no network could connect to a Unix socket in its workspace, through `node:net`. */
export const OLDEST_DENO = "2.9.2";

/** The sentence for the user of a Deno that is too old. */
export function denoVersionFault(version: string = Deno.version.deno): string | undefined {
  const parts = (text: string) => text.split(".", 3).map((part) => parseInt(part));
  const [actual, oldest] = [parts(version), parts(OLDEST_DENO)];
  const first = oldest.findIndex((part, index) => part !== actual[index]);
  if (first < 0 || actual[first] > oldest[first]) return undefined;
  return `toolcrib needs Deno ${OLDEST_DENO} or later, and this is ${version}: run "deno upgrade", or use "npx -y deno" in its place.`;
}
