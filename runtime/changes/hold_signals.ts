// A signal that nothing listens for ends the process at once, which could be between two renames of a commit.

const STOP_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;
/** The same three, as bits of the kernel's signal masks. */
const STOP_MASK = 0x4003;
type StopSignal = typeof STOP_SIGNALS[number];

const LONGEST_DELIVERY_MS = 1_000;

/**
 * Puts off the signals that could end the process. One that arrives is sent again when the hold is disposed of. Deno
 * does not say whether `Deno.addSignalListener` has other listeners, so those hear it twice.
 */
export function holdSignals(): AsyncDisposable {
  let received: StopSignal | undefined;
  const listeners = signalsToHold().map((signal) => ({ signal, listener: () => void (received ??= signal) }));
  for (const { signal, listener } of listeners) Deno.addSignalListener(signal, listener);
  return {
    async [Symbol.asyncDispose]() {
      if (listeners.length > 0) await untilDelivered();
      for (const { signal, listener } of listeners) Deno.removeSignalListener(signal, listener);
      if (received) Deno.kill(Deno.pid, received);
    },
  };
}

/** A signal that has a listener needs no hold, since a listener cannot run among the renames. */
function signalsToHold(): StopSignal[] {
  return mayIgnoreStopSignal() ? [] : STOP_SIGNALS.filter((signal) => process.listenerCount(signal) === 0);
}

/** Deno's first listener of any kind makes all three fatal, which would defeat nohup. Only Linux tells what is ignored. */
function mayIgnoreStopSignal(): boolean {
  try {
    const [, digits] = /^SigIgn:\s*(\w+)/m.exec(Deno.readTextFileSync("/proc/self/status"))!;
    return (Number.parseInt(digits.slice(-4), 16) & STOP_MASK) !== 0;
  } catch {
    return true;
  }
}

/** Deno drops a signal whose listener goes before it is delivered. So this sends a harmless one after it, and waits. */
async function untilDelivered(): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, LONGEST_DELIVERY_MS);
  Deno.addSignalListener("SIGURG", resolve);
  Deno.kill(Deno.pid, "SIGURG");
  await promise;
  Deno.removeSignalListener("SIGURG", resolve);
  clearTimeout(timer);
}
