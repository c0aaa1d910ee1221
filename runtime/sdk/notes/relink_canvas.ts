import { ToolError } from "../../core/result.ts";

/** A string in a canvas that names a file, or is the Markdown of a card. The span includes its quotes. */
export interface CanvasString {
  holds: "path" | "markdown";
  value: string;
  start: number;
  end: number;
  line: number;
}

const MEMBER = /"(file|background|text)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")/g;

/** Found in the text, not the parsed JSON, so that an edit leaves every other byte as it is. */
export function canvasStrings(text: string): CanvasString[] {
  try {
    if (text.trim() !== "") JSON.parse(text);
  } catch {
    throw new ToolError("The canvas is not valid JSON.", "INVALID_INPUT");
  }
  let line = 1, counted = 0;
  return Array.from(text.matchAll(MEMBER), ({ 0: member, 1: key, 2: quoted, index }) => {
    const end = index + member.length;
    line += text.slice(counted, end).split("\n").length - 1;
    counted = end;
    const value: string = JSON.parse(quoted);
    return { holds: key === "text" ? "markdown" : "path", value, start: end - quoted.length, end, line };
  });
}
