const SIGNALS: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM"];

let listening = 0;

/** Hears each request to stop, in place of dying of it. */
export function onStopSignal(stop: () => void): Disposable {
  listening++;
  for (const signal of SIGNALS) Deno.addSignalListener(signal, stop);
  return {
    [Symbol.dispose]() {
      listening--;
      for (const signal of SIGNALS) Deno.removeSignalListener(signal, stop);
    },
  };
}

/** Whether a server will wind down by itself when it is told to stop. */
export function stopsByItself(): boolean {
  return listening > 0;
}
