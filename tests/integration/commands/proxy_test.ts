// Real programs behind the proxy. Every host here is a mock on the loopback address.
import assert from "node:assert/strict";
import { secureMockServer } from "../../support/certificates.ts";
import { commandTest, OVERLAY, SETUPS, shellIn } from "../../support/commands.ts";
import { companyProxy } from "../../support/company_proxy.ts";
import { needs } from "../../support/programs.ts";
import { eventually, mockServer, toolSource } from "../../support/runtime.ts";
import { FROM_SOURCE, run, scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const NO_VARIABLES = "env -u HTTP_PROXY -u http_proxy -u HTTPS_PROXY -u https_proxy";
const COMMIT = "a".repeat(40);

/** It answers curl, git, npm and Python alike. A path that starts with `/moved` is redirected to `elsewhere`. */
function answering(elsewhere = "") {
  return ({ url }) => {
    const { pathname, search } = new URL(url);
    if (pathname.startsWith("/moved")) return Response.redirect(elsewhere + pathname.slice("/moved".length) + search);
    if (pathname.endsWith("/info/refs")) return new Response(`${COMMIT}\trefs/heads/pong\n`);
    if (pathname.endsWith("/HEAD")) return new Response("ref: refs/heads/pong\n");
    const version = { name: "pkg", version: "1.0.0", description: "pong" };
    return Response.json({ name: "pkg", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
  };
}

/** Behind any proxy, npm rejects a certificate that is for an address. */
const namedSecureMock = (handler) => secureMockServer(handler, "localhost");

const CLIENTS = {
  curl: (url) => `curl -fsSL ${url}/pkg`,
  git: (url) => `git ls-remote ${url}/a.git`,
  npm: (url) =>
    `npm view pkg description --registry ${url}/ --fetch-retries 0 --cafile "$SSL_CERT_FILE" --cache "$(mktemp -d)"`,
  python3: (url) => `python3 -c 'import urllib.request as r; print(r.urlopen("${url}/pkg").read())'`,
};

for (const [program, fetching] of Object.entries(CLIENTS)) {
  for (const [scheme, start] of [["http", mockServer], ["https", namedSecureMock]]) {
    const name = `over ${scheme}, ${program} reaches a listed host and no other`;
    wallTest(["bubblewrap"], name, needs(program), async () => {
      let strays = 0;
      await using other = await start((request) => (strays++, answering()(request)));
      await using listed = await start(answering(other.url));
      await using s = scratch();
      const env = trusting(s, listed, other);
      const outcomes = async (mocks, commands) => {
        const policy = {
          sandbox: { shell: { network: mocks.map(({ host }) => host) } },
          network: { allowPrivate: [listed.host, other.host] },
        };
        const command = commands.map((one) => `if ${one} | grep -q pong; then echo yes; else echo no; fi`).join("\n");
        const result = await s.call("run_shell", { command }, policyFlags(s, policy), { env });
        return { ...result, reached: result.data.stdout.trim().split("\n") };
      };
      const ways = (url) => [fetching(url), `${NO_VARIABLES} ${fetching(url)}`];
      const redirected = ways(`${listed.url}/moved`);

      const { reached, notice, data } = await outcomes([listed], [
        ...ways(listed.url),
        ...ways(other.url),
        ...redirected,
      ]);
      assert.deepEqual([reached, strays], [["yes", "yes", "no", "no", "no", "no"], 0], data.stderr);
      assert.ok(notice.includes(`needs sandbox: { shell: { network: ["${other.host}"] } }`), notice);
      assert.deepEqual((await outcomes([listed, other], redirected)).reached, ["yes", "yes"]);
    });
  }
}

function policyFlags(s, policy) {
  return ["--policy", s.write("../policy.json", JSON.stringify({ preset: "yolo", ...policy }))];
}

/** The variables of a user who trusts these mocks. */
function trusting(s, ...mocks) {
  const roots = s.write("../roots.pem", mocks.map(({ root }) => root ?? "").join("\n"));
  const names = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"];
  return Object.fromEntries(names.map((name) => [name, roots]));
}

const listing = (network, allowPrivate, more = {}) => ({
  preset: "yolo",
  sandbox: { shell: { network, ...more } },
  network: { allowPrivate },
});

commandTest(OVERLAY, "a program that knows no proxy finds a listed name", needs("python3"), async (setup) => {
  await using mock = mockServer();
  await using s = scratch({
    "raw.py": `import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], ${mock.port})
connection.request("GET", "/")
print(connection.getresponse().read().decode())`,
  });
  await using crib = await shellIn(s, setup, { policy: listing([`*.listed.localhost:${mock.port}`], [mock.host]) });
  assert.equal((await crib.sh("python3 raw.py a.listed.localhost")).stdout, "pong\n");
  assert.notEqual((await crib.ok("run_shell", { command: "python3 raw.py other.localhost" })).status, 0);
  assert.equal(mock.requests.length, 1);
});

const SERVER = `import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write(sys.argv[2].encode())
server = http.server.socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler, False)
server.allow_reuse_address = True
server.server_bind(); server.server_activate()
print("up", flush=True)
server.serve_forever()`;
const SERVING = needs("curl", "python3");

const waitingFor = (port) => `until curl -fs localhost:${port}; do sleep 0.05; done`;

function freePorts(count) {
  const listeners = Array.from({ length: count }, () => Deno.listen({ hostname: "127.0.0.1", port: 0 }));
  const ports = listeners.map(({ addr }) => addr.port);
  for (const listener of listeners) listener.close();
  return ports;
}

commandTest(OVERLAY, "a command reaches its own server, with no prompt", SERVING, async (setup) => {
  await using mock = mockServer();
  await using s = scratch({ "serve.py": SERVER });
  const [port] = freePorts(1);
  for (const policy of [listing(false, []), listing("ask", []), listing("ask", [mock.host])]) {
    await using crib = await shellIn(s, setup, { policy, answer: "no" });
    const result = await crib.call("run_shell", { command: `python3 serve.py ${port} own >&2 & ${waitingFor(port)}` });
    assert.deepEqual([result.data.stdout, result.notice, crib.asked], ["own", undefined, []]);
  }
});

async function startJob(crib, command, more = {}) {
  const { job } = await crib.ok("run_shell", { command, background: true }, more);
  const follow = (action) => crib.ok("shell_job", { action, job }, more);
  const prints = (pattern) => eventually(async () => pattern.test((await follow("output")).output));
  return { follow, prints };
}

const usersCurl = async (port) => (await run("curl", ["-s", "--noproxy", "*", `127.0.0.1:${port}`])).stdout;

commandTest(OVERLAY, "a job serves the user and its caller's commands, on a listed port", SERVING, async (setup) => {
  await using mock = mockServer();
  await using s = scratch({ "serve.py": SERVER });
  const [listed, unlisted] = freePorts(2);
  for (const allowPrivate of [[], [mock.host]]) {
    await using crib = await shellIn(s, setup, { policy: listing(false, allowPrivate, { ports: [listed] }) });
    const commandsCurl = async (port, more) =>
      (await crib.ok("run_shell", { command: `curl -fs localhost:${port}` }, more)).stdout;
    const earlier = await startJob(crib, `echo waiting; until test -e go; do sleep 0.05; done; ${waitingFor(listed)}`);
    await earlier.prints(/waiting/);
    const job = await startJob(crib, `python3 serve.py ${listed} dev & python3 serve.py ${unlisted} hidden`);
    await job.prints(/up[^]*up/);

    assert.equal(await commandsCurl(listed), "dev");
    assert.equal(await usersCurl(listed), "dev");
    s.write("go", "");
    await earlier.prints(/dev/);
    Deno.removeSync(s.at("go"));
    assert.deepEqual([await commandsCurl(unlisted), await usersCurl(unlisted)], ["", ""]);
    assert.equal(await commandsCurl(listed, { session: "another" }), "");

    await job.follow("stop");
    Deno.listen({ hostname: "127.0.0.1", port: listed }).close();
    assert.equal((await crib.sh(`python3 serve.py ${listed} own >&2 & ${waitingFor(listed)}`)).stdout, "own");
  }
});

commandTest(OVERLAY, "a job is told what would open the port that it serves", SERVING, async (setup) => {
  await using s = scratch({ "serve.py": SERVER });
  await using crib = await shellIn(s, setup, { policy: listing(["pkg.invalid:8080", "127.0.0.1:5432"], []) });
  const job = await startJob(crib, "getent hosts pkg.invalid; python3 serve.py 21739 dev");
  await job.prints(/its port 21739/);
  assert.deepEqual((await job.follow("output")).output.match(/ports: \[.*\]/g), ["ports: [21739]"]);
  const curl = (start) => crib.call("run_shell", { command: `${start} curl 127.0.0.1:21739` });
  assert.match((await curl("")).notice, /Nothing answered at 127.0.0.1:21739.*shell\.ports/);
  assert.match((await curl(NO_VARIABLES)).data.hint, /allowPrivate.*shell\.ports/);
});

commandTest(OVERLAY, "a program that ignores the proxy is told why it got nowhere", needs("curl"), async (setup) => {
  await using s = scratch();
  const host = `127.0.0.1:${freePorts(1)[0]}`;
  await using crib = await shellIn(s, setup, { policy: listing([host], [host]) });
  const { notice } = await crib.call("run_shell", { command: `${NO_VARIABLES} curl https://${host}` });
  assert.ok(notice.includes(`The connection to ${host} failed`));
});

commandTest(OVERLAY, "a job is told when the user has its port already", SERVING, async (setup) => {
  await using mock = mockServer();
  await using s = scratch({ "serve.py": SERVER });
  await using crib = await shellIn(s, setup, { policy: listing(false, [], { ports: [mock.port] }) });
  const job = await startJob(crib, `python3 serve.py ${mock.port} dev`);
  await job.prints(/does not lead to this job: Address already in use/);
  assert.equal((await crib.sh(`curl -fs localhost:${mock.port}`)).stdout, "dev");
  assert.equal(await usersCurl(mock.port), "pong");
});

const LANDLOCK = SETUPS.filter(({ wall }) => wall === "landlock");

commandTest(LANDLOCK, "a job that may serve is asked about for the whole network", SERVING, async (setup) => {
  await using s = scratch({ "serve.py": SERVER });
  const [port] = freePorts(1);
  await using crib = await shellIn(s, setup, { policy: listing(false, [], { ports: [port] }), answer: "yes" });
  await (await startJob(crib, `python3 serve.py ${port} dev`)).prints(/up/);
  assert.match(crib.asked[0].text, /whole network/);
  assert.equal(await usersCurl(port), "dev");
});

/** A scratch whose toolcrib finds `names` in /etc/hosts, so that no name server is asked about them. */
function scratchKnowing(...names) {
  const start = (root) => {
    Deno.writeTextFileSync(`${root}/hosts`, `127.0.0.1 localhost ${names.join(" ")}\n`);
    return ["bwrap", "--dev-bind", "/", "/", "--ro-bind", `${root}/hosts`, "/etc/hosts", ...FROM_SOURCE(root)];
  };
  return scratch({}, { start });
}

wallTest(["bubblewrap"], "a listed name that leads to a private address is refused", needs("curl"), async () => {
  await using mock = mockServer();
  await using s = scratchKnowing("inner.test");
  const command = `curl -fsS inner.test:${mock.port}`;
  const under = (allowPrivate) =>
    s.call("run_shell", { command }, policyFlags(s, listing(["inner.test"], allowPrivate)));
  assert.match((await under([])).notice, /inner.test was refused: it leads to the private address 127.0.0.1/);
  assert.deepEqual(mock.requests, []);
  assert.equal((await under([mock.host])).data.stdout, "pong");
});

const FETCH = "async ({ urls }) => await Promise.all(urls.map(async (url) => await (await fetch(url)).text()))";

wallTest(["bubblewrap"], "commands and tools go through the company's proxy", needs("curl"), async () => {
  await using company = await companyProxy();
  await using plain = mockServer();
  await using secure = await secureMockServer(() => new Response("pong"), "far.test");
  await using s = scratchKnowing("far.test", "near.test");
  const names = ["far.test", "near.test"];
  const urls = [`http://far.test:${plain.port}/`, secure.url, `http://near.test:${plain.port}/`];
  const expected = [`CONNECT ${secure.host}`, `GET ${urls[0]}`];
  const proxies = { http_proxy: company.url, https_proxy: company.url, no_proxy: "near.test" };
  const env = { ...trusting(s, secure), ...proxies };
  const allowPrivate = [plain.host, `127.0.0.1:${secure.port}`];

  for (const network of [names, true]) {
    const flags = policyFlags(s, listing(network, allowPrivate));
    const { data } = await s.call("run_shell", { command: `curl -fsS ${urls.join(" ")}; env >&2` }, flags, { env });
    assert.deepEqual([data.stdout, company.seen.splice(0).sort()], ["pongpongpong", expected]);
    assert.ok(!data.stderr.includes(encodeURIComponent(company.password)));
  }

  s.tool("get", toolSource({ classification: "EXTERNAL", permissions: { net: names } }, FETCH));
  const viaTool = (open) => s.call("get", { urls }, policyFlags(s, listing(false, open)), { env });
  assert.deepEqual((await viaTool(allowPrivate)).data, ["pong", "pong", "pong"]);
  assert.deepEqual(company.seen.splice(0).sort(), expected);
  assert.match((await viaTool([])).error, /private address/);

  env.https_proxy = `http://ann:wrong@${company.host}`;
  assert.match((await viaTool(allowPrivate)).error, /answered 407, so check the login/);
  const flags = policyFlags(s, listing(names, allowPrivate));
  assert.match((await s.call("run_shell", { command: `curl ${secure.url}` }, flags, { env })).notice, /answered 407/);
  assert.ok(!company.seen.includes(expected[0]));
});

wallTest(["bubblewrap"], "a secret reaches a named host through the company's proxy", needs("curl"), async () => {
  const logins = [];
  const record = ({ headers }) => (logins.push(headers.get("authorization")), new Response(logins.at(-1)));
  await using company = await companyProxy();
  await using secure = await secureMockServer(record, "far.test");
  await using plain = mockServer(record);
  await using s = scratchKnowing("far.test");
  const env = { ...trusting(s, secure), https_proxy: company.url, http_proxy: company.url, TOKEN: "tok_9f8e7d6c5b4a" };
  const secrets = { run_shell: [{ env: "TOKEN", hosts: ["far.test"] }] };
  const flags = policyFlags(s, { ...listing(["far.test"], [plain.host, `127.0.0.1:${secure.port}`]), secrets });
  const get = (url) =>
    s.call("run_shell", { command: `curl -fsS -H "Authorization: Bearer $TOKEN" ${url}` }, flags, { env });

  assert.equal((await get(secure.url)).data.stdout, "Bearer toolcrib-TOKEN-placeholder");
  assert.deepEqual(company.seen, [`CONNECT ${secure.host}`]);
  assert.match((await get(`http://far.test:${plain.port}/`)).data.stderr, /403/);
  assert.deepEqual(logins, [`Bearer ${env.TOKEN}`]);
});

Deno.test("a tool's fetch trusts the certificates that the user has named, and no others", async () => {
  await using mock = await secureMockServer(() => new Response("pong"));
  await using s = scratch();
  s.tool("get", toolSource({ classification: "EXTERNAL", permissions: { net: [mock.host] } }, FETCH));
  const roots = s.write("../roots.pem", mock.root);
  const unset = { SSL_CERT_FILE: "", NODE_EXTRA_CA_CERTS: "" };
  const fetched = async (env) =>
    (await s.call("get", { urls: [mock.url] }, policyFlags(s, {}), { env: { ...unset, ...env } })).data;
  assert.equal(await fetched({}), undefined);
  for (const name of ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "DENO_CERT"]) {
    assert.deepEqual(await fetched({ [name]: roots }), ["pong"], name);
  }
});

commandTest(OVERLAY, "a tool's programs reach only the hosts of its net", needs("curl"), async (setup) => {
  await using listed = mockServer();
  await using other = mockServer();
  await using s = scratch();
  const execute = `async ({ url }) => {
    const { stdout } = await new Deno.Command("curl", { args: ["-fs", url] }).output();
    return [new TextDecoder().decode(stdout), await fetch(url).then((reply) => reply.text(), () => "")];
  }`;
  s.tool(
    "get",
    toolSource({ classification: "EXTERNAL", permissions: { net: [listed.host], run: ["curl"] } }, execute),
  );
  await using crib = await shellIn(s, setup);
  assert.deepEqual(await crib.ok("get", { url: listed.url }), ["pong", "pong"]);
  const { data, notice } = await crib.call("get", { url: other.url });
  assert.deepEqual([data, other.requests], [["", ""], []]);
  assert.match(notice, /not in the tool's permissions.net/);
});
