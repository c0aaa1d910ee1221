// A model server that a test plays by hand, in the three APIs that the hosts speak.
import { wireText } from "../../runtime/frontends/chat/mock_model.ts";
import { mockServer } from "../../support/runtime.ts";

const events = (...all) => all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const asText = (value) => typeof value === "string" ? value : JSON.stringify(value);

/** For each API: the tools and the last result in a request, and the stream of a call or of a text. */
const APIS = {
  responses: {
    path: /\/responses$/,
    tools: ({ tools = [] }) =>
      tools.flatMap((tool) => tool.tools?.map((one) => ({ ...one, namespace: tool.name })) ?? [tool]),
    result: ({ input }) => input.findLast(({ type }) => type === "function_call_output")?.output,
    stream({ tool, args, text }, id) {
      const item = tool
        ? { type: "function_call", call_id: id, name: tool.name, namespace: tool.namespace, arguments: asText(args) }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
      return events({ type: "response.output_item.done", item }, { type: "response.completed", response: { id } });
    },
  },
  gemini: {
    path: /:streamGenerateContent$/,
    tools: ({ tools = [] }) => tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations),
    result: ({ contents }) => contents.at(-1).parts.find((part) => part.functionResponse)?.functionResponse.response,
    stream({ tool, args, text }) {
      const parts = [tool ? { functionCall: { name: tool.name, args } } : { text }];
      return events({ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] });
    },
  },
  chat: {
    path: /\/chat\/completions$/,
    tools: ({ tools = [] }) => tools.map((tool) => tool.function),
    result: ({ messages }) => messages.findLast(({ role }) => role === "tool")?.content,
    stream: ({ tool, args, text }, id) =>
      wireText("openai", tool ? { calls: [[tool.name, args]] } : { text }).replace('"id0"', `"${id}"`),
  },
};

export function scriptedModel() {
  let arrival = Promise.withResolvers();
  let current;
  let count = 0;
  const server = mockServer(async (request) => {
    const api = Object.values(APIS).find(({ path }) => path.test(new URL(request.url).pathname));
    if (!api) return new Response("Not here.", { status: 404 });
    const body = await request.json();
    const reply = Promise.withResolvers();
    // A request without tools is the host's own, such as for a title.
    if (api.tools(body).length === 0) reply.resolve({ text: "A title" });
    else arrival.resolve({ body, tools: api.tools(body), result: asText(api.result(body)), reply: reply.resolve });
    const stream = api.stream(await reply.promise, `id_${++count}`);
    return new Response(stream, { headers: { "content-type": "text/event-stream" } });
  });
  const gone = Promise.withResolvers();
  gone.promise.catch(() => {});
  const next = async () => {
    current = await Promise.race([arrival.promise, gone.promise]);
    arrival = Promise.withResolvers();
    return current;
  };
  /** Each host puts the server's name before a tool's in its own way. */
  const toolNamed = (name) =>
    current.tools.find((tool) => new RegExp(`toolcrib_*${name}$`).test((tool.namespace ?? "") + tool.name));
  return {
    url: server.url,
    /** Waits for the host's first request. */
    started: next,
    /** Calls one of toolcrib's tools, and gives the result as the model gets it. */
    async call(name, args) {
      if (!toolNamed(name)) throw new Error(`No ${name} among ${current.tools.map((tool) => tool.name)}.`);
      current.reply({ tool: toolNamed(name), args });
      return (await next()).result;
    },
    say: (text) => current.reply({ text }),
    /** Fails whatever still waits for the host. */
    abandon: (why) => gone.reject(new Error(why)),
    [Symbol.asyncDispose]() {
      current?.reply({ text: "" });
      return server[Symbol.asyncDispose]();
    },
  };
}
