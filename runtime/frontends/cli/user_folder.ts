/**
 * Returns to the folder that the user is in. `deno task` moves to the checkout's root and leaves the way back in
 * INIT_CWD. Anywhere else that variable was left by some unrelated parent, and means nothing.
 */
export function returnToUserFolder(checkout: string | undefined): void {
  const origin = Deno.env.get("INIT_CWD");
  if (!origin || !checkout) return;
  try {
    if (Deno.realPathSync(Deno.cwd()) === Deno.realPathSync(checkout)) Deno.chdir(origin);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}
