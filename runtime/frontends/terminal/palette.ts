import { canRedraw } from "./output.ts";

export type Palette = Record<"bold" | "dim" | "red" | "green" | "yellow" | "cyan", (text: string) => string>;

export function palette(coloured: boolean): Palette {
  const style = (on: number, off: number) => (text: string) =>
    coloured && text !== "" ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  return {
    bold: style(1, 22),
    dim: style(2, 22),
    red: style(31, 39),
    green: style(32, 39),
    yellow: style(33, 39),
    cyan: style(36, 39),
  };
}

const wanted = !Deno.env.get("NO_COLOR");

export const stdoutPalette = palette(wanted && canRedraw(Deno.stdout));
export const stderrPalette = palette(wanted && canRedraw(Deno.stderr));
