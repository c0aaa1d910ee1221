import { mockServer } from "../../../support/runtime.ts";

export interface Say {
  text?: string;
  thought?: string;
  /** The tokens that Ollama says it has read. */
  read?: number;
  /** Arguments that are text go out as they are. */
  calls?: [name: string, args: unknown][];
  /** How the stream stops, if not as it should. */
  end?: "cut" | "early" | "error" | "hang";
}

export const APIS = ["ollama", "openai"] as const;

/** A model server that gives `script`'s replies in order, the last again and again. `bodies` holds the requests. */
export function mockModel(api: typeof APIS[number], script: (Say | (() => Response))[]) {
  const bodies = [];
  const keys = [];
  const server = mockServer(async (request) => {
    if (new URL(request.url).pathname !== (api === "ollama" ? "/api/chat" : "/v1/chat/completions")) {
      return new Response("404 page not found", { status: 404 });
    }
    const say = script[Math.min(bodies.length, script.length - 1)];
    bodies.push(await request.json());
    keys.push(request.headers.get("authorization"));
    return typeof say === "function" ? say() : streamed(wireText(api, say), say.end);
  });
  const url = api === "ollama" ? server.url : `${server.url}/v1`;
  return { ...server, bodies, keys, flags: ["--api", api, "--url", url, "--model", "tiny"] };
}

export function wireText(api: typeof APIS[number], say: Say): string {
  return (api === "ollama" ? ollamaLines(say) : openAiEvents(say)).join("");
}

function ollamaLines({ text = "", thought, read, calls = [], end }: Say): string[] {
  const chunk = (message) => ({ model: "tiny", message: { role: "assistant", content: "", ...message }, done: false });
  const last = { ...chunk({}), done: true, done_reason: "stop", prompt_eval_count: read };
  return [
    chunk({ thinking: thought }),
    ...text.split(/(?<= )/).map((content) => chunk({ content })),
    ...calls.map(([name, args], index) => chunk({ tool_calls: [{ function: { index, name, arguments: args } }] })),
    ...end === "error" ? [{ error: "out of memory" }] : end ? [] : [last],
  ].map((line) => `${JSON.stringify(line)}\n`);
}

function openAiEvents({ text = "", thought, calls = [], end }: Say): string[] {
  const chunk = (delta, finish_reason = null) => ({
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const json = calls.map(([, args]) => typeof args === "string" ? args : JSON.stringify(args));
  const piece = (index, fields) => chunk({ tool_calls: [{ index, ...fields }] });
  const events = [
    chunk({ role: "assistant", content: null, reasoning_content: thought }),
    ...text.split(/(?<= )/).map((content) => chunk({ content })),
    // The pieces of parallel calls are interleaved, so that only their index tells them apart.
    ...calls.map(([name], i) => piece(i, { id: `id${i}`, type: "function", function: { name, arguments: "" } })),
    ...json.map((text, i) => piece(i, { function: { arguments: text.slice(0, 5) } })),
    ...json.map((text, i) => piece(i, { function: { arguments: text.slice(5) } })),
    ...end === "error" ? [{ error: { message: "out of memory", type: "server_error" } }] : [],
    ...end ? [] : [chunk({}, calls.length > 0 ? "tool_calls" : "stop"), { choices: [], usage: {} }],
  ].map((event) => `data: ${JSON.stringify(event)}\r\n\r\n`);
  return [": keep-alive\n\n", ...events, ...end ? [] : ["data: [DONE]\n\n"]];
}

/** A chunk ends inside every character of more than one byte. */
function streamed(text: string, end: Say["end"]): Response {
  let rest = new TextEncoder().encode(text);
  return new Response(
    new ReadableStream({
      async pull(stream) {
        await new Promise((resolve) => setTimeout(resolve));
        if (rest.length === 0) return end === "cut" ? stream.error("cut") : end === "hang" ? undefined : stream.close();
        const size = rest.subarray(0, 97).findIndex((byte) => byte >= 0xc0) + 1 || 97;
        stream.enqueue(rest.slice(0, size));
        rest = rest.subarray(size);
      },
    }),
  );
}
