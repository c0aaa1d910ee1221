import { LIMITS } from "../../core/limits.ts";
import type { CallResult, Content } from "../../core/result.ts";

/** A result as a model reads it. */
export function resultText(result: CallResult): string {
  if (!result.success) return bounded(`${result.code}: ${result.error}`);
  const { data = null, content = [], notice } = result;
  const text = [typeof data === "string" ? data : JSON.stringify(data), ...content.map(contentText)].join("\n");
  return notice ? `${bounded(text)}\n${bounded(notice)}` : bounded(text);
}

export function contentText(content: Content): string {
  if (content.type === "text") return content.text;
  if (content.type === "resource") return content.resource.text ?? `[${content.resource.uri} is binary, and left out.]`;
  return `[Media of type ${content.mimeType} is left out.]`;
}

function bounded(text: string): string {
  const most = LIMITS.chatResultChars;
  if (text.length <= most) return text;
  return `${text.slice(0, most).toWellFormed()}\n[Cut after ${most} of ${text.length} characters. Ask for less.]`;
}
