// How each platform hands a file, a URL or an application to its desktop.
import { PLATFORM } from "./platform.ts";

/** The program and its arguments. No shell reads them, so Windows does without `cmd /c start`. */
export function openerCommand({ kind, operand }: { kind: string; operand: string }, platform = PLATFORM): string[] {
  if (platform === "windows") return ["rundll32.exe", "url.dll,FileProtocolHandler", operand];
  if (platform === "darwin") return kind === "application" ? ["open", "-a", operand] : ["open", operand];
  return [kind === "application" ? "gtk-launch" : "xdg-open", operand];
}

/** Whether what is opened would appear before the user. With no display, xdg-open would start a text browser. */
export function hasDesktop(): boolean {
  if (Deno.env.get("SSH_CONNECTION")) return false;
  return PLATFORM !== "linux" || Boolean(Deno.env.get("DISPLAY") || Deno.env.get("WAYLAND_DISPLAY"));
}
