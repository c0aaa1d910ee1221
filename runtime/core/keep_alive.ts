/** Says whether this process waits for `child`. Deno throws if the child has ended and its status is still on the way. */
export function keepAliveFor(child: Deno.ChildProcess, keep: boolean): void {
  try {
    if (keep) child.ref();
    else child.unref();
  } catch (error) {
    if (!(error instanceof Deno.errors.BadResource)) throw error;
  }
}
