// The proxy by itself. Names are resolved from a table, and every connection is led to a mock, so nothing goes out.
import assert from "node:assert/strict";
import { markOwnPort } from "../../../runtime/state/own_ports.ts";
import { companyProxyFor } from "../../../runtime/sandbox/network/company_proxy.ts";
import { forwardedHead, parseRequest, readHead } from "../../../runtime/sandbox/network/http_message.ts";
import { listenOnLoopback } from "../../../runtime/sandbox/network/listeners.ts";
import { bytesOf, Peer } from "../../../runtime/sandbox/network/peer.ts";
import { ForwardProxy } from "../../../runtime/sandbox/network/proxy.ts";
import { networkGrant } from "../../../runtime/sandbox/network_grant.ts";
import { httpMcp } from "../../support/mcp_client.ts";
import { companyProxy } from "../../support/company_proxy.ts";
import { seeded } from "../../support/random.ts";
import { mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const PUBLIC = "203.0.113.7";

/** A connection that gives `text` in pieces and stays open until it is shut, and keeps what is written to it. */
function clientSending(text, pieceSize = () => Infinity) {
  let rest = bytesOf(text);
  const shut = Promise.withResolvers();
  return {
    got: "",
    read(buffer) {
      if (rest.length === 0) return shut.promise;
      const piece = rest.subarray(0, Math.min(buffer.length, pieceSize()));
      buffer.set(piece);
      rest = rest.subarray(piece.length);
      return Promise.resolve(piece.length);
    },
    write(bytes) {
      this.got += new TextDecoder().decode(bytes);
      return Promise.resolve(bytes.length);
    },
    closeWrite: () => Promise.resolve(shut.resolve(null)),
    close: () => shut.resolve(null),
  };
}

/** A proxy for any public host. `dialled` has the addresses that it wanted, and `refusals` what it reported. */
function proxyTo(mock, { names = {}, allowPrivate = [], isNamed = false, env = {} } = {}) {
  const [dialled, refusals] = [[], []];
  const egress = {
    authorize: () => Promise.resolve({ ...networkGrant(["*"], { allowPrivate }), isNamed }),
    report: (_target, refusal) => refusal && refusals.push(refusal),
  };
  const outside = {
    lookup: (name) => env[name],
    resolve: (name) => names[name] ? Promise.resolve(names[name]) : Promise.reject(new Error("no such name")),
    connect(address, port) {
      dialled.push(`${address} ${port}`);
      return Deno.connect({ hostname: "127.0.0.1", port: Number(mock.host.split(":")[1]) });
    },
  };
  const proxy = new ForwardProxy(egress, { signal: new AbortController().signal, outside });
  const send = async (text, pieceSize) => {
    const client = clientSending(text, pieceSize);
    await proxy.serve(client);
    return client.got;
  };
  return {
    dialled,
    refusals,
    send,
    get: (host) => send(`GET http://${host}/ HTTP/1.1\r\n\r\n`),
    tunnel: (host) => send(`CONNECT ${host} HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n`),
  };
}

const PRIVATE = [
  ...["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.9", "100.64.0.1", "224.0.0.1"],
  ...["::1", "::", "fc00::1", "fd12::1", "fe80::1", "ff02::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"],
];

Deno.test("a private address is refused, whether it is written out or a name leads to it", async () => {
  await using mock = mockServer();
  for (const address of PRIVATE) {
    const proxy = proxyTo(mock, { names: { "a.test": [address] } });
    for (const host of ["a.test", address.includes(":") ? `[${address}]` : address]) {
      assert.match(await proxy.get(host), /^HTTP\/1.1 403 .*allowPrivate/, address);
      assert.match(await proxy.tunnel(`${host}:443`), /^HTTP\/1.1 403 /, address);
    }
    assert.deepEqual([proxy.dialled, proxy.refusals.length], [[], 4]);
  }
  for (const host of ["2130706433", "0x7f.1", "0177.0.0.1", "localhost.", "A.LOCALHOST"]) {
    assert.match(await proxyTo(mock).get(host), /^HTTP\/1.1 403 /, host);
  }
});

Deno.test("the line of policy that a refusal gives opens that address, on that port alone", async () => {
  await using mock = mockServer();
  for (const address of ["10.1.2.3", "fd12::1", "::1"]) {
    const names = { "a.test": [address] };
    const [, entry] = /allowPrivate: \["(.*?)"\]/.exec(await proxyTo(mock, { names }).get("a.test:81"));
    const proxy = proxyTo(mock, { names, allowPrivate: [entry] });
    assert.match(await proxy.get("a.test:81"), /pong$/);
    assert.match(await proxy.get("a.test:82"), /^HTTP\/1.1 403 /);
    assert.deepEqual(proxy.dialled, [`${address} 81`]);
  }
});

Deno.test("only the addresses that have passed are connected to, and each request is judged anew", async () => {
  await using mock = mockServer();
  const names = { "a.test": ["10.0.0.1", PUBLIC] };
  const proxy = proxyTo(mock, { names });
  assert.match(await proxy.tunnel("a.test:443"), /^HTTP\/1.1 200 [^]*pong$/);
  names["a.test"] = ["10.0.0.1"];
  assert.match(await proxy.tunnel("a.test:443"), /^HTTP\/1.1 403 /);
  await proxy.send(`GET http://${PUBLIC}/1 HTTP/1.1\r\nHost: b.test\r\n\r\nGET http://b.test/2 HTTP/1.1\r\n\r\n`);
  assert.deepEqual(proxy.dialled, [`${PUBLIC} 443`, `${PUBLIC} 80`]);
  assert.deepEqual(mock.requests, ["http://a/", `http://${PUBLIC}/1`]);
});

Deno.test("no grant covers toolcrib's own port, through the proxy or from a tool", async () => {
  await using mock = mockServer();
  await using s = scratch();
  const execute = "async ({ url }) => await (await fetch(url)).text()";
  s.tool("get", toolSource({ classification: "EXTERNAL", permissions: { net: [mock.host] } }, execute));
  const proxy = proxyTo(mock, { names: { "a.test": ["127.0.0.1"] }, allowPrivate: ["127.0.0.0/8"] });
  {
    using _own = markOwnPort("127.0.0.1", mock.port);
    await using crib = await runtimeIn(s, { policy: "yolo" });
    for (const host of ["localhost", "a.test"]) assert.match(await proxy.get(`${host}:${mock.port}`), /own port/);
    await crib.fails("NOT_PERMITTED", "get", { url: mock.url });
  }
  assert.deepEqual(mock.requests, []);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.match(await proxy.get(mock.host), /pong$/);
  assert.equal(await crib.ok("get", { url: mock.url }), "pong");
});

Deno.test("no grant covers the port of another toolcrib with the same state, while that one serves", async () => {
  await using mock = mockServer();
  await using s = scratch();
  const execute = "async ({ url }) => await (await fetch(url)).text()";
  s.tool("get", toolSource({ classification: "EXTERNAL", permissions: { net: ["127.0.0.1"] } }, execute));
  // A killed process leaves such a file.
  s.write(`${s.home}/state/ports/v1-${mock.port}-127.0.0.1`, "");
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.equal(await crib.ok("get", { url: mock.url }), "pong");
  await using other = await httpMcp(s);
  await crib.fails("NOT_PERMITTED", "get", { url: other.url });
  const proxy = proxyTo(mock, { allowPrivate: ["127.0.0.0/8"] });
  assert.match(await proxy.get(new URL(other.url).host), /own port/);
  assert.match(await proxy.get(mock.host), /pong$/);
});

Deno.test("a body arrives whole however it is cut, and one of unclear length is refused", async () => {
  await using mock = mockServer(async (request) => new Response(`<${await request.text()}>`));
  const proxy = proxyTo(mock);
  const random = seeded();
  const post = (headers, body) =>
    proxy.send(`POST http://${PUBLIC}/ HTTP/1.1\r\n${headers}\r\n\r\n${body}`, () => random.int(1, 40));
  for (let round = 0; round < 30; round++) {
    const chunks = random.list(4, () => random.pick(["a", "0\r\n\r\n", "\r\n", "GET / "]).repeat(random.int(1, 30)));
    const body = chunks.join("");
    const chunked = [...chunks, ""].map((chunk) => `${chunk.length.toString(16)}\r\n${chunk}\r\n`).join("");
    assert.ok((await post(`Content-Length: ${body.length}`, body)).endsWith(`<${body}>`), `seed ${random.seed}`);
    assert.ok((await post("Transfer-Encoding: chunked", chunked)).endsWith(`<${body}>`), `seed ${random.seed}`);
  }
  const unclear = ["Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1\r\nTransfer-Encoding: chunked"];
  for (const headers of [...unclear, "Content-Length: +1", "Transfer-Encoding: gzip", "A : b", "A: b\r\n c"]) {
    assert.match(await post(headers, ""), /^HTTP\/1.1 400 /, headers);
  }
  assert.match(await post(`A: ${"a".repeat(200_000)}`, ""), /^HTTP\/1.1 431 /);
});

Deno.test("whatever request is accepted, the one that is sent on names the host that was judged", async () => {
  const random = seeded();
  const parts = ["a.test", "b.test", "@", ":", "80", "/", "\\", "#", "?", "[::1]", "%2f", " ", "\r", "\xa0", ".", "\t"];
  const noise = () => random.list(5, () => random.pick(parts)).join("");
  let accepted = 0;
  for (let round = 0; round < 3_000; round++) {
    const text = `GET http://${noise()} HTTP/1.1\r\nHost: ${noise()}\r\nProxy-Authorization: x\r\n\r\n`;
    let request;
    try {
      request = parseRequest(await readHead(new Peer(clientSending(text), new AbortController().signal)));
    } catch (error) {
      assert.equal(error.code, "INVALID_INPUT", JSON.stringify(text));
      continue;
    }
    accepted++;
    const [, host] = /^GET \/[^ \r\n]* HTTP\/1.1\r\nHost: (\S+)\r\nConnection: close\r\n\r\n$/.exec(
      forwardedHead(request),
    );
    const { hostname, port } = new URL(`http://${host}`);
    assert.deepEqual({ host: hostname.replace(/\.$/, ""), port: Number(port || 80) }, request.target);
  }
  assert.ok(accepted > 50);
});

Deno.test("a proxy on the user's loopback serves only whoever has its password", async () => {
  await using mock = mockServer();
  using proxy = listenOnLoopback({ authorize: () => Promise.resolve("any"), report() {} }, undefined, []);
  const statusVia = async (url) => {
    const { username, password, origin } = new URL(url);
    using client = Deno.createHttpClient({ proxy: { url: origin, basicAuth: { username, password } } });
    const reply = await fetch(mock.url, { client });
    await reply.body.cancel();
    return reply.status;
  };
  assert.equal(await statusVia(`http://toolcrib:wrong@127.0.0.1:${proxy.port}`), 407);
  assert.deepEqual(mock.requests, []);
  assert.equal(await statusVia(proxy.env.HTTP_PROXY), 200);
});

Deno.test("NO_PROXY takes domains, addresses, blocks and ports", () => {
  const isDirect = (exceptions, host, port = 443) => {
    const env = { HTTPS_PROXY: "proxy.test:3128", NO_PROXY: exceptions };
    return companyProxyFor({ host, port }, "https", (name) => env[name]) === undefined;
  };
  for (const entry of ["*", "a.test", ".a.test", "*.a.test", "x, B.A.test:443"]) {
    assert.ok(isDirect(entry, "b.a.test"), entry);
  }
  for (const entry of ["", "ba.test", "b.a", "b.a.test:80"]) assert.ok(!isDirect(entry, "b.a.test"), entry);
  assert.ok(isDirect("10.0.0.0/8", "10.2.3.4") && isDirect("fd12::1", "[fd12::1]") && isDirect("", "localhost"));
  assert.ok(!isDirect("10.0.0.0/8", "11.0.0.1"));
  const socks = (name) => name === "ALL_PROXY" ? "socks5://ann:hunter2@proxy.test" : undefined;
  assert.throws(() => companyProxyFor({ host: "a.test", port: 80 }, "http", socks), /^(?!.*hunter2).*ALL_PROXY is not/);
});

Deno.test("a name that only the company's proxy can resolve goes through if the user has named it", async () => {
  await using mock = mockServer();
  await using company = await companyProxy();
  const host = `far.test:${mock.port}`;
  const env = { all_proxy: company.url };
  assert.match(await proxyTo(company, { env }).tunnel(host), /^HTTP\/1.1 403 .*cannot be resolved here/);
  assert.deepEqual(company.seen, []);
  const proxy = proxyTo(company, { env, isNamed: true });
  assert.match(await proxy.tunnel(host), /pong$/);

  env.all_proxy = `http://ann:wrong@${company.host}`;
  for (const send of [proxy.get, proxy.tunnel]) assert.match(await send(host), /^HTTP\/1.1 502 .*check the login/);
});
