const POLL_MS = 250;

/** Ends this process once the launcher that started it is gone: one that is killed outright can pass no signal on. */
export function followLauncher(): void {
  const launcher = Deno.ppid;
  // The variable is inherited, so it counts only when it names the parent.
  if (Deno.env.get("TOOLCRIB_LAUNCHER_PID") !== String(launcher)) return;
  const timer = setInterval(() => {
    if (Deno.ppid === launcher) return;
    clearInterval(timer);
    Deno.kill(Deno.pid, "SIGTERM");
  }, POLL_MS);
  Deno.unrefTimer(timer);
}
