// The console without a browser: its server in the test's own process, and a client that does what the page does.
import assert from "node:assert/strict";
import { openConsole } from "../../runtime/frontends/console/serve.ts";
import { eventually } from "./runtime.ts";

/** A console over a scratch folder, with one signed-in tab. */
export async function consoleIn(s, { port = undefined, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  const served = stack.use(
    await openConsole({ workspace: s.workspace, tools: [s.tools], home: s.home, ...options }, port),
  );
  const tab = stack.use(await openTab(served.newLink()));
  const opened = stack.move();
  return { ...served, ...tab, [Symbol.asyncDispose]: () => opened.disposeAsync() };
}

/** Signs in with a link, and listens to the events. */
export async function openTab(link) {
  const { origin, hash } = new URL(link);
  const { token } = await send(origin, "POST /api/session", { code: hash.slice("#code=".length) });
  assert.ok(token, "The link did not sign in.");
  return await tabWith(origin, token);
}

/** A signed-in tab of the console at `origin`, which may have a path. */
export async function tabWith(origin, token) {
  const request = (route, input, options) => send(origin, route, input, { token, ...options });
  const events = [];
  const socket = new WebSocket(`${origin.replace("http", "ws")}/api/events`, ["toolcrib", token]);
  socket.onmessage = ({ data }) => events.push(JSON.parse(data));
  const closed = new Promise((resolve) => socket.onclose = resolve);
  await eventually(() => events.length > 0);
  const ok = async (route, input, options) => {
    const reply = await request(route, input, options);
    assert.equal(reply.error, undefined, route);
    return reply;
  };
  const listed = () => events.findLast(({ type }) => type === "waiting").calls;
  return {
    token,
    closed,
    request,
    ok,
    listed,
    /** The first waiting call that `wanted` accepts, once an event has told of it. */
    waiting: (wanted = (_row) => true) => eventually(() => listed().find(wanted), "a call waits"),
    answer: ({ id, revision }, answer, message) =>
      request("POST /api/waiting/answer", { id, revision, answer, message }),
    /** Does `work`, and waits for the event that it must cause. */
    async told(topic, work) {
      const from = events.length;
      const result = await work();
      await eventually(() => events.slice(from).some((event) => event.topic === topic), `${topic} changed`);
      return result;
    },
    async [Symbol.asyncDispose]() {
      socket.close();
      await closed;
    },
  };
}

/** The reply's JSON. That of a failure has `error` and `code`. */
export async function send(origin, route, input = {}, { token = undefined, signal = undefined } = {}) {
  const [method, path] = route.split(" ");
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const response = method === "GET"
    ? await fetch(`${origin}${path}?${new URLSearchParams(input)}`, { headers, signal })
    : await fetch(origin + path, { method, headers, signal, body: JSON.stringify(input) });
  return await response.json();
}
