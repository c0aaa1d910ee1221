/** Calls `stop` on each signal that asks a server to end, until disposed of. */
export function onStopSignal(stop: () => void): Disposable {
  const signals: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM"];
  for (const signal of signals) Deno.addSignalListener(signal, stop);
  return { [Symbol.dispose]: () => signals.forEach((signal) => Deno.removeSignalListener(signal, stop)) };
}
