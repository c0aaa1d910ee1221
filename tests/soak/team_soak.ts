// Three replicas behind the example's nginx serve fifty clients. Meanwhile one replica is killed and started again, and
// Valkey restarts from a snapshot. SOAK_CALLS sets the number of calls.
import assert from "node:assert/strict";
import { rawCaller } from "../runtime/frontends/mcp/raw_http.ts";
import { consoleIn } from "../support/console_api.ts";
import { accept, codeOf, connectMcp, GENERATIONS } from "../support/mcp_client.ts";
import { needsNginx, startNginx, startReplica, startReplicas } from "../support/replicas.ts";
import { eventually, toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";
import { valkey } from "../support/valkey.ts";

const CLIENTS = 50;
const CALLS = Number(Deno.env.get("SOAK_CALLS") ?? 20_000);
const TOKENS = Object.fromEntries(Array.from("ABCDE", (name) => [`TOKEN_${name}`, name.repeat(32)]));
const BOOKS = 4;
const PATIENCE_MS = 600_000;
/** A stream that nginx cuts ends with no reply, so a client gives up on the calls that it had open at the kill. */
const GIVE_UP_MS = 20_000;
/** A replica notices that the store is back only when it has connected again. */
const RECOVERY_MS = 10_000;
const MARK = /mark-\w+/;

/** It acts outside the journal, as a payment would. Each run leaves a line. */
const CHARGE = `({ mark }, { workspace }) => {
  Deno.writeTextFileSync(workspace + "/charges.txt", mark + "\\n", { append: true });
  return { mark };
}`;
/** It rewrites two files that other replicas write too, so a lost update or half a commit would show. */
const ENTER = `async ({ mark, book }, { files }) => {
  for (const path of [book + ".debit", book + ".credit"]) await files.write(path, await files.readText(path) + mark + "\\n");
  return { mark };
}`;

const POLICY = JSON.stringify({
  store: { url: "${SOAK_VALKEY_URL}" },
  features: { team: { preset: "yolo", overrides: { charge: "ASK_USER" } } },
  tokens: Object.fromEntries(Object.keys(TOKENS).map((env) => [env.toLowerCase(), { env, feature: "team" }])),
  limits: { callsPerMinute: { enter: 1_000_000 } },
});

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The person who says yes to each charge once, in a form or in the console, and no whenever it comes again. */
class Approver {
  approved = new Set();
  /** The marks whose answer the console has delivered. */
  answered = new Set();
  /** A mark that is left unanswered for now. */
  heldBack;
  #isDone = false;
  #working;

  constructor(tab) {
    this.#working = this.#work(tab);
  }

  decide(text) {
    const [mark] = MARK.exec(text);
    if (this.approved.has(mark)) return "no";
    this.approved.add(mark);
    return "yes";
  }

  async #work(tab) {
    for (const seen = new Set(); !this.#isDone; await pause(20)) {
      for (const row of tab.listed()) {
        const key = `${row.id} ${row.revision} ${row.asked}`;
        if (seen.has(key) || MARK.exec(row.summary)[0] === this.heldBack) continue;
        seen.add(key);
        await tab.answer(row, this.decide(row.summary));
        this.answered.add(MARK.exec(row.summary)[0]);
      }
    }
  }

  async [Symbol.asyncDispose]() {
    this.#isDone = true;
    await this.#working;
  }
}

/** What the clients were told, and when faults were allowed. */
class Tally {
  answered = 0;
  newSessions = 0;
  /** By tool, the marks of the calls that were acknowledged. A mark comes as often as it was. */
  acknowledged = { charge: [], enter: [] };
  failures = [];
  outages = [];
  open = new Set();

  async during(work, afterMs) {
    const outage = { from: Date.now(), until: Infinity };
    this.outages.push(outage);
    await work();
    outage.until = Date.now() + afterMs;
  }

  get unexplained() {
    return this.failures.filter(({ began, ended }) =>
      !this.outages.some(({ from, until }) => began <= until && ended >= from)
    );
  }
}

/** An official client. Like a real one, it starts a new session when told that its own has gone. */
class Client {
  #mcp;
  #opened = [];

  constructor(readonly open, readonly tally) {}

  /** The result, or `undefined` if it is not known what became of the call. */
  async call(name, args) {
    const { tally } = this;
    const began = Date.now();
    const giveUp = new AbortController();
    if (!this.#mcp) this.#opened.push(this.#mcp = this.open());
    const connecting = this.#mcp;
    tally.open.add(giveUp);
    try {
      const result = await (await connecting).call(name, args, { timeout: PATIENCE_MS, signal: giveUp.signal });
      if (result.isError && !["APPROVAL_REQUIRED", "DECLINED", "CONFLICT"].includes(codeOf(result))) {
        throw new Error(result.content[0].text);
      }
      if (!result.isError) tally.acknowledged[name]?.push(args.mark);
      return result;
    } catch (error) {
      const isGone = error.code === 404;
      const isUsable = !isGone && await connecting.then(() => true, () => false);
      if (!isUsable && this.#mcp === connecting) this.#mcp = undefined;
      if (!isGone) return void tally.failures.push({ began, ended: Date.now(), name, why: error.message });
      tally.newSessions++;
      return await this.call(name, args);
    } finally {
      tally.open.delete(giveUp);
    }
  }

  async close() {
    for (const opened of this.#opened) await opened.then((mcp) => mcp[Symbol.asyncDispose](), () => {});
  }
}

/** Makes a client's call number `n`. */
async function exercise(client, approver, n) {
  const mark = `mark-${n}`;
  // 23 and 11 share no factor with the number of clients, so that every client makes every kind of call.
  if (n % 23 !== 0) {
    const [name, args] = n % 11 === 0 ? ["enter", { mark, book: `book${n % BOOKS}` }] : ["echo", { mark }];
    const result = await client.call(name, args);
    if (result && !result.isError) assert.deepEqual(result.structuredContent, { mark });
    return;
  }
  const first = await client.call("charge", { mark });
  if (first && codeOf(first) !== "APPROVAL_REQUIRED") return;
  // The store may lose a parked call before it is answered.
  if (first) await eventually(() => approver.answered.has(mark), mark, GIVE_UP_MS).catch(() => {});
  // An impatient client repeats a call that was parked or lost, here on two replicas at once.
  await Promise.all([client.call("charge", { mark }), client.call("charge", { mark })]);
}

/** Uses a parked call's yes and a form's yes after a snapshot that holds the first, and again once that is restored. */
async function restartFromSnapshot({ url, store, approver, tally, parker, onward }) {
  const token = TOKENS.TOKEN_A;
  const withForms = await rawCaller(url, "2026", { token, capabilities: { elicitation: {} } });
  const [parked, formed] = [{ arguments: { mark: "mark-parked" } }, { arguments: { mark: "mark-formed" } }];
  const withoutForms = await rawCaller(parker.url, "2026", { token });
  const resultOf = async (sent) => (await sent).last.result;
  // An answer that came before the call had left would let it go on, and would never be stored.
  approver.heldBack = "mark-parked";
  assert.equal(codeOf(await resultOf(withoutForms("charge", parked))), "APPROVAL_REQUIRED");
  approver.heldBack = undefined;
  await eventually(() => approver.answered.has("mark-parked"), "the call is approved", PATIENCE_MS);
  const { requestState } = await resultOf(withForms("charge", formed));
  const inputResponses = { form: accept({ decision: approver.decide("mark-formed") }) };
  const useBoth = async () => [
    await resultOf(withoutForms("charge", parked)),
    await resultOf(withForms("charge", { ...formed, requestState, inputResponses })),
  ];

  await store.save();
  assert.deepEqual((await useBoth()).map(codeOf), [undefined, undefined]);
  tally.acknowledged.charge.push("mark-parked", "mark-formed");
  await tally.during(async () => {
    await store.stop();
    onward();
    await pause(2_000);
    await store.start();
  }, RECOVERY_MS);
  await pause(RECOVERY_MS);
  approver.heldBack = "mark-parked";
  const [parkedAgain, formedAgain] = await useBoth();
  assert.deepEqual([codeOf(parkedAgain), formedAgain], ["APPROVAL_REQUIRED", undefined]);
}

const title = `3 replicas serve ${CLIENTS} clients for ${CALLS} calls, though one is killed and Valkey restarts`;

Deno.test(title, needsNginx("valkey-server"), async () => {
  const books = Array.from({ length: BOOKS }, (_, n) => `book${n}`);
  await using s = scratch(Object.fromEntries(books.flatMap((book) => [[`${book}.debit`, ""], [`${book}.credit`, ""]])));
  const limits = { timeoutMs: PATIENCE_MS };
  s.tool("echo", toolSource({ limits }, "({ mark }) => ({ mark })"));
  s.tool("charge", toolSource({ classification: "DESTRUCTIVE", limits }, CHARGE));
  s.tool("enter", toolSource({ classification: "WRITE", preview: true, limits }, ENTER));
  await using store = await valkey();
  const policy = s.write("../policy.yaml", POLICY);
  Deno.env.set("SOAK_VALKEY_URL", store.url);
  // On b a call waits for the console's answer. On the others it is parked at once, and its client repeats it.
  const optionsOf = (name) => ({
    args: ["--policy", policy],
    env: { ...TOKENS, TOOLCRIB_WAIT_SECONDS: name === "b" ? "30" : "0" },
  });
  await using replicas = await startReplicas(s, ["a", "b", "c"], optionsOf);
  await using nginx = await startNginx(s, replicas);
  await using tab = await consoleIn(s, { policy });
  await using approver = new Approver(tab);
  const tally = new Tally();

  const onForm = ({ message }) => accept({ decision: approver.decide(message) });
  const clients = Array.from({ length: CLIENTS }, (_, n) => {
    const token = Object.values(TOKENS)[n % 5];
    const options = { generation: GENERATIONS[n % 2], url: nginx.url, token, onForm: n % 4 < 2 ? onForm : undefined };
    return new Client(() => connectMcp(s, options), tally);
  });
  await using closing = new AsyncDisposableStack();
  for (const client of clients) closing.defer(() => client.close());

  // The clients stay within reach of the next fault, so that each one happens under load at any size.
  let allowed = 0.4 * CALLS;
  const start = Date.now();
  const say = (what) => console.log(`${tally.answered} calls, ${((Date.now() - start) / 1000).toFixed(0)} s: ${what}`);
  const reached = (share) => eventually(() => tally.answered >= share * CALLS, `${share} is done`, 6 * PATIENCE_MS);
  const faults = async () => {
    const [a, , c] = replicas;
    await reached(0.25);
    // The kill comes while that replica has a commit or a charge under way.
    await eventually(() => isBusy(s, c), "c is busy", GIVE_UP_MS).catch(() => {});
    await tally.during(() => c.kill(), RECOVERY_MS);
    const cut = [...tally.open];
    say("c was killed");
    allowed = 0.7 * CALLS;
    await pause(GIVE_UP_MS);
    for (const call of cut) if (tally.open.has(call)) call.abort(new Error("No reply came."));
    await reached(0.5);
    await restartFromSnapshot({
      url: nginx.url,
      store,
      approver,
      tally,
      parker: a,
      onward: () => allowed = 0.85 * CALLS,
    });
    say("Valkey was restarted from a snapshot");
    replicas.push(await startReplica(s, "c2", { ...optionsOf("c"), port: c.port }));
    say("c2 has taken the place of c");
  };
  const serve = async (client, first) => {
    for (let n = first; n < CALLS; n += CLIENTS) {
      while (tally.answered >= allowed) await pause(50);
      await exercise(client, approver, n);
      if (++tally.answered % Math.ceil(CALLS / 10) === 0) say(`${tally.failures.length} have failed`);
    }
  };
  await Promise.all([faults().finally(() => allowed = Infinity), ...clients.map(serve)]);

  const linesOf = (path) => s.read(path).split("\n").slice(0, -1);
  const [charges, entries] = [linesOf("charges.txt"), books.flatMap((book) => linesOf(`${book}.debit`))];
  const { acknowledged, failures, newSessions } = tally;
  say(
    `${approver.approved.size} approvals, ${charges.length} charges, ${acknowledged.enter.length} acknowledged writes`,
  );
  const reasons = Object.entries(
    Object.groupBy(failures, ({ why }) => why.replace(/\s+|"id":\d+/g, " ").slice(0, 140)),
  );
  for (const [why, all] of reasons) console.log(`  ${all.length} failed: ${why}`);
  console.log(`  ${newSessions} times a session had gone, and its client began another.`);

  const repeated = (marks) => marks.toSorted().filter((mark, at, sorted) => mark === sorted[at - 1]);
  const missing = (marks, from) => [...new Set(marks).difference(new Set(from))];
  assert.deepEqual(repeated(charges), [], "An approved call ran twice.");
  assert.deepEqual(missing(charges, approver.approved), [], "A call ran with no yes.");
  assert.deepEqual(missing(acknowledged.charge, charges), [], "An acknowledged call did not run.");
  assert.deepEqual(missing(acknowledged.enter, entries), [], "An acknowledged write was lost.");
  assert.deepEqual(repeated(entries), [], "A write was made twice.");
  for (const book of books) assert.equal(s.read(`${book}.debit`), s.read(`${book}.credit`), "Half a commit was left.");
  assert.ok(charges.length > CALLS / 23 / 2 && acknowledged.enter.length > CALLS / 12 / 2, "Too little was done.");

  const verdict = JSON.parse((await s.cli(["audit", "verify", "--json"])).stdout);
  assert.deepEqual([verdict.whole, verdict.faults], [true, []]);
  const records = JSON.parse((await s.cli(["audit", "--json", "--limit", "all"])).stdout);
  const succeeded = records.filter(({ outcome }) => outcome === "success");
  const logged = succeeded.map(({ args }) => args.mark);
  assert.deepEqual(missing([...acknowledged.charge, ...acknowledged.enter], logged), [], "The log lacks a call.");
  assert.deepEqual(repeated(succeeded.flatMap(({ changeId }) => changeId ?? [])), [], "Two changes have one id.");
  assert.deepEqual(new Set(succeeded.map(({ replica }) => replica)), new Set(["a", "b", "c", "c2"]));
  assert.equal((await tab.ok("GET /api/activity")).total, records.length);
  say(`${verdict.records} records in ${verdict.files} chains verify`);
  assert.deepEqual(tally.unexplained, [], "Calls failed while nothing was down.");
});

/** Whether the log has a pending call of this replica. */
function isBusy(s, { name }) {
  const folder = `${s.home}/state/audit/pending`;
  return Array.from(Deno.readDirSync(folder)).some((entry) => {
    try {
      return JSON.parse(Deno.readTextFileSync(`${folder}/${entry.name}`)).replica === name;
    } catch {
      // The call has just begun or just ended.
      return false;
    }
  });
}
