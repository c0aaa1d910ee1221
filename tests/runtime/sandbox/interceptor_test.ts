// Each connection here is led straight to a mock, whatever name it is for, so no name is ever looked up.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import tls from "node:tls";
import zlib from "node:zlib";
import { CertificateAuthority } from "../../../runtime/sandbox/network/certificate_authority.ts";
import { Interceptor } from "../../../runtime/sandbox/network/interceptor.ts";
import { placeholderOf } from "../../../runtime/sandbox/secret_values.ts";
import { secureMockServer } from "../../support/certificates.ts";
import { eventually, mockServer } from "../../support/runtime.ts";

const NAME = "api.example.test";
const VALUE = "tok_51Hx/Real+Value";
const PLACEHOLDER = placeholderOf("TOKEN");
const BEARER = { authorization: `Bearer ${PLACEHOLDER}` };

/** An interceptor in front of `mock`, with `request` as its client. */
async function intercepting(mock, { host = NAME, isSecure = true, roots = [mock.root] } = {}) {
  const authority = await CertificateAuthority.create(3_600_000);
  const secret = { env: "TOKEN", hosts: [host], header: "authorization", value: VALUE };
  const interceptor = new Interceptor([secret], authority, roots);
  const refusals = [];
  const connect = async (port) => {
    const socket = net.connect(port, "127.0.0.1");
    await once(socket, "connect");
    return socket;
  };
  const target = { host, port: isSecure ? 443 : 80 };
  const route = { target, connect: () => connect(mock.port), refused: (sentence) => refusals.push(sentence) };
  const clients = [];
  const listener = net.createServer((client) => {
    clients.push(client.once("data", (first) => interceptor.serve(client.pause(), first, route)));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const sockets = [];
  const open = async ({ servername = host, body, ...options } = {}) => {
    const raw = await connect(listener.address().port);
    const socket = isSecure
      ? tls.connect({ socket: raw, servername, ca: authority.certificate, checkServerIdentity() {} })
      : raw;
    sockets.push(socket);
    const headers = { host, ...options.headers };
    const [reply] = await once(
      http.request({ ...options, headers, createConnection: () => socket }).end(body),
      "response",
    );
    return reply;
  };
  return {
    refusals,
    open,
    /** Nothing more gets through to the clients. */
    stall: () => clients.forEach((client) => client.cork()),
    async request(options) {
      const reply = await open(options);
      const text = Buffer.concat(await Array.fromAsync(reply)).toString();
      return { status: reply.statusCode, reason: reply.statusMessage, headers: reply.headers, text };
    },
    async [Symbol.asyncDispose]() {
      for (const socket of [...sockets, ...clients]) socket.destroy();
      await once(listener.close(), "close");
    },
  };
}

/** A handler that answers with the Authorization header, and keeps what it got. */
function echo(seen) {
  return async (request) => {
    const authorization = request.headers.get("authorization");
    seen.push({ authorization, url: request.url, other: request.headers.get("x-other"), body: await request.text() });
    return new Response(`got ${authorization}`, { headers: { "x-echo": String(authorization) } });
  };
}

Deno.test("the server gets the value in its header alone, and the client gets the placeholder back", async () => {
  const seen = [];
  await using mock = await secureMockServer(echo(seen), NAME);
  await using proxy = await intercepting(mock);
  const headers = { ...BEARER, "x-other": PLACEHOLDER };
  const reply = await proxy.request({ method: "POST", path: `/?t=${PLACEHOLDER}`, headers, body: PLACEHOLDER });
  assert.deepEqual([reply.text, reply.headers["x-echo"]], [`got ${BEARER.authorization}`, BEARER.authorization]);
  const url = `https://${NAME}/?t=${PLACEHOLDER}`;
  assert.deepEqual(seen, [{ authorization: `Bearer ${VALUE}`, url, other: PLACEHOLDER, body: PLACEHOLDER }]);

  const authorization = `Basic ${btoa(`me:${PLACEHOLDER}`)}`;
  assert.equal((await proxy.request({ headers: { authorization } })).text, `got ${authorization}`);
  assert.equal(seen[1].authorization, `Basic ${btoa(`me:${VALUE}`)}`);
});

Deno.test("nothing is sent unless the target, the TLS name, Host and the URL agree", async () => {
  const seen = [];
  await using mock = await secureMockServer(echo(seen), NAME);
  await using proxy = await intercepting(mock);
  const wrong = [
    { servername: "other.example.test" },
    { servername: "" },
    { path: "https://other.example.test/" },
    { path: `http://${NAME}/` },
    ...["other.example.test", `${NAME}:444`, `other.example.test@${NAME}`].map((host) => ({ headers: { host } })),
  ];
  for (const options of wrong) {
    const { status, text } = await proxy.request({ ...options, headers: { ...BEARER, ...options.headers } });
    assert.equal(status, 403, JSON.stringify(options));
    assert.match(text, /gets TOKEN, was refused: its TLS name/);
  }
  assert.deepEqual([seen.length, proxy.refusals.length], [0, wrong.length]);
  const right = { path: `https://${NAME}/a`, headers: { ...BEARER, host: `${NAME.toUpperCase()}:443` } };
  assert.equal((await proxy.request(right)).status, 200);
  assert.equal(seen[0].authorization, `Bearer ${VALUE}`);
});

Deno.test("a server gets nothing if its certificate is untrusted, or for another name", async () => {
  const seen = [];
  await using untrusted = await secureMockServer(echo(seen), NAME);
  await using misnamed = await secureMockServer(echo(seen), "other.example.test");
  for (const mock of [untrusted, misnamed]) {
    await using proxy = await intercepting(mock, { roots: [misnamed.root] });
    const { status, text } = await proxy.request({ headers: BEARER });
    assert.equal(status, 502);
    assert.match(text, /The request to api.example.test:443 failed: .*cert/i);
  }
  assert.deepEqual(seen, []);
});

Deno.test("without TLS, a secret goes only to loopback", async () => {
  const seen = [];
  await using mock = mockServer(echo(seen));
  await using remote = await intercepting(mock, { isSecure: false });
  assert.match((await remote.request({ headers: BEARER })).text, /a secret goes only over https/);
  assert.equal((await remote.request()).text, "got null");
  await using local = await intercepting(mock, { isSecure: false, host: "localhost" });
  assert.equal((await local.request({ headers: BEARER })).text, `got ${BEARER.authorization}`);
  assert.deepEqual(seen.map(({ authorization }) => authorization), [null, `Bearer ${VALUE}`]);
});

/** A server on loopback that sends exactly what its handler says. */
async function rawServer(handler) {
  const server = http.createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: server.address().port,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

const LOCAL = { isSecure: false, host: "localhost" };

Deno.test("an echo is found in a compressed body and the status line, and an unknown encoding is refused", async () => {
  const packers = {
    "gzip": zlib.gzipSync,
    "deflate": zlib.deflateSync,
    "br": zlib.brotliCompressSync,
    "zstd": zlib.zstdCompressSync,
    "gzip, br": (text) => zlib.brotliCompressSync(zlib.gzipSync(text)),
    "rot13": (text) => text,
  };
  await using mock = await rawServer(({ headers }, response) => {
    response.writeHead(200, VALUE, { "content-encoding": headers.coding, "x-offered": headers["accept-encoding"] });
    response.end(packers[headers.coding](`é ${VALUE} é`));
  });
  await using proxy = await intercepting(mock, LOCAL);
  for (const coding of Object.keys(packers).slice(0, -1)) {
    const { text, reason, headers } = await proxy.request({
      headers: { coding, "accept-encoding": "rot13, br;q=0.5" },
    });
    assert.deepEqual([text, reason], [`é ${PLACEHOLDER} é`, PLACEHOLDER], coding);
    assert.deepEqual([headers["content-encoding"], headers["x-offered"]], [undefined, "br;q=0.5"]);
  }
  const { status, text } = await proxy.request({ headers: { coding: "rot13" } });
  assert.equal(status, 502);
  assert.match(text, /an encoding that cannot be searched/);
});

Deno.test("a reply flows as it comes, an echo may be cut anywhere, and a broken reply stays broken", async () => {
  let served;
  await using mock = await rawServer((_request, response) => (served = response).flushHeaders());
  await using proxy = await intercepting(mock, LOCAL);
  const reply = await proxy.open();
  let text = "";
  reply.on("data", (piece) => text += piece);
  let expected = "";
  for (let cut = 1; cut < VALUE.length; cut++) {
    served.write(`<${VALUE.slice(0, cut)}`);
    await eventually(() => text === `${expected}<`);
    served.write(`${VALUE.slice(cut)}>`);
    expected += `<${PLACEHOLDER}>`;
    await eventually(() => text === expected);
  }
  served.destroy();
  await assert.rejects(once(reply, "end"), /aborted/);
});

Deno.test("replies without a body, large bodies and a WebSocket are each handled", async () => {
  await using mock = await rawServer((request, response) => {
    if (request.method === "PUT") return request.pipe(response);
    response.writeHead(Number(request.url.slice(1)), { "content-length": 5, "content-encoding": "gzip" }).end();
  });
  await using proxy = await intercepting(mock, LOCAL);
  assert.equal((await proxy.request({ method: "HEAD", path: "/200" })).headers["content-length"], "5");
  assert.equal((await proxy.request({ path: "/304" })).status, 304);
  const { text } = await proxy.request({ method: "PUT", body: `é${"x".repeat(999)}${VALUE}`.repeat(5_000) });
  assert.ok(text === `é${"x".repeat(999)}${PLACEHOLDER}`.repeat(5_000));
  const socket = await proxy.request({ headers: { connection: "upgrade", upgrade: "websocket" } });
  assert.match(socket.text, /a WebSocket cannot be searched/);
});

Deno.test("a client that does not read holds the server back", async () => {
  const megabyte = new Uint8Array(2 ** 20);
  let sent = 0;
  const pull = (body) => ++sent < 200 ? body.enqueue(megabyte) : body.close();
  await using mock = await secureMockServer(() => new Response(new ReadableStream({ pull })), NAME);
  await using proxy = await intercepting(mock);
  const reply = await proxy.open();
  proxy.stall();
  let before = -1;
  while (before !== sent) {
    before = sent;
    await new Promise((resolve) => setTimeout(resolve, 300));
  }
  reply.destroy();
  assert.ok(sent < 100, `${sent} MB were sent`);
});
