import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";

/** The lines of a body, however it is split into chunks. A broken connection ends them; the reader knows if too soon. */
export async function* linesOf(body: ReadableStream<Uint8Array> | null, onChunk = () => {}): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partial = "";
  let bytes = 0;
  try {
    for await (const chunk of body ?? []) {
      onChunk();
      bytes += chunk.length;
      const lines = decoder.decode(chunk, { stream: true }).split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop()!;
      if (bytes > LIMITS.chatStreamBytes || partial.length > 4 * LIMITS.chatReplyChars) throw tooLong();
      for (const line of lines) yield line.endsWith("\r") ? line.slice(0, -1) : line;
    }
  } catch (error) {
    if (error instanceof ToolError) throw error;
    return;
  }
  if (partial !== "") yield partial;
}

export function tooLong(): ToolError {
  return new ToolError("The model's reply is too long, so it was stopped. No call in that reply was run.", "LIMIT");
}
