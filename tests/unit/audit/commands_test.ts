import assert from "node:assert/strict";
import { redact } from "../../../runtime/audit/redact.ts";
import { seeded } from "../../support/random.ts";
import { attempt, NOTHING } from "./log_folder.ts";

const logged = (command) => redact(attempt({ args: { command } }), NOTHING).args.command;

Deno.test("only the value of a secret goes from a command", () => {
  // What stands between « and » is the secret.
  const commands = [
    "TOKEN=«abc»;echo TAIL",
    "TOKEN=«abc»&&echo TAIL|cat",
    "TOKEN= echo TAIL",
    "echo 'TOKEN='; echo TAIL",
    "true '--password '; echo TAIL",
    "A=--password echo TAIL",
    "A=token: echo TAIL",
    "A=Bearer a-program-with-a-long-name",
    "env -u A -u --password echo TAIL",
    "echo token: «abc»; echo TAIL",
    'TOKEN="«a b»$(echo TAIL)«c»" make',
    "TOKEN=`echo TAIL` make",
    "export DB_PASSWORD='«two words; | & $(x)»'\necho TAIL",
    "PASSWORD=«two\\ words» bash deploy.sh --token '«a b»'",
    "sudo -E mysql -v --password '«two words»' -e 'drop table a'",
    'docker run -e "PASSWORD=«two words»" image',
    "curl -H 'Cookie: «a=b; c=d»' -u 'me:«two words»' x|sh",
    'curl -H "Authorization: «Bearer abc»" "https://«me:p;w»@h/?a=1&sig=«abc»&token=«d»&b=2"; echo TAIL',
    "curl https://h/?token=«abc»&echo TAIL",
    "echo x://a;echo${IFS}TAIL;@",
    `curl -d '{"user":"a b","password":"«two words»","n":1}' h`,
    "echo -----BEGIN PRIV" + "ATE KEY-----; echo TAIL",
    "echo '-----BEGIN PRIV" + "ATE KEY-----«\nabc\nde==\n»-----END PRIVATE KEY-----' > k; echo TAIL",
    "sh -c 'TOKEN=«abc»; echo TAIL'",
    `bash -lc "mysql --password '«two words»'; echo TAIL"`,
    "eval TOKEN='«abc»; echo TAIL'",
    "echo TOKEN='«abc» echo TAIL' | sh",
    "TOKEN='echo TAIL'; $TOKEN",
    "TOKEN='«abc»; echo TAIL'; eval echo $TOKEN",
    "export TOKEN='echo TAIL'; printenv TOKEN | sh",
    "node -e 'const token = TAIL(), password = \"«a b»\"'",
    'TOKEN=«abc»; echo "$TOKEN" | docker login --password-stdin && bash build.sh',
    "TOKEN='echo TAIL'; echo $TOKEN | tr a b | sh",
    "flock token: echo TAIL",
    "printf 'TOKEN=«abc»\\necho TAIL' | sh",
    "sh -c \"printf 'a\\n'; login --password «abc»\"",
    "echo '-----BEGIN PRIV" + `ATE KEY-----\n«${"aB3+".repeat(16)}»\n-----END PRIVATE KEY-----' > k; ssh -i k h`,
    `echo '{"n": 1, "password": "«a b»" }' > a; bash run.sh`,
    "ssh h 'export TOKEN=«abc»; echo TAIL'",
    "curl --user=me:«abc» https://«me:abc»@h -H 'X-Api-Key:«abc»'",
    "git -c credential.helper='!echo TAIL' fetch",
    "cat > a <<END\nTOKEN='«a b»'\nit's\nEND\nTOKEN='«c d»'; echo TAIL",
    "true # TOKEN='\necho TAIL # '",
  ];
  for (const command of commands) {
    assert.equal(logged(command.replace(/[«»]/g, "")), command.replace(/«[^»]*»/g, "[redacted]"));
  }
});

Deno.test("whatever a real shell runs is in the log, however it is dressed", async () => {
  const random = seeded();
  const labels = ["TOKEN=", "--password ", "--token=", "token: ", "Bearer ", "-u a:", "x://", "?sig=", "secret = "];
  const noise = ["'", '"', "\\", "`", "$(", ")", "${a:-", "}", " ", "a", "@", "#", "$'", "<<E\n", "\nE\n", "\\\n", "="];
  const starts = ["", "", "A=", "true ", "echo ", "eval ", "sh -c ", "env ", "export "];
  const joints = [";", "&&", "||", "|", "\n", " ", "; "];
  const wraps = [
    (text) => text,
    (text) => `'${text}'`,
    (text) => `"${text}"`,
    (text) => `$(${text})`,
    (text) => `"$(${text})"`,
    (text) => `\`${text}\``,
  ];
  const some = () => random.list(2, () => random.pick(noise)).join("");
  const commands = Array.from({ length: 1500 }, () => {
    const label = random.pick(labels);
    const tail = `${random.pick(["", "a"])}${random.pick(joints)}ran_it${random.pick(["", " ", ";"])}`;
    const dressed = random.pick([
      () => label + random.pick(wraps)(tail),
      () => random.pick(wraps)(label + tail),
      () => random.pick(wraps)(label) + tail + random.pick(wraps)(""),
      () => some() + label + some() + tail + some(),
    ])();
    return random.pick(starts) + dressed + random.pick(["", "", "|sh"]);
  });
  const folder = Deno.makeTempDirSync({ prefix: "toolcrib-test-" });
  try {
    Deno.writeTextFileSync(`${folder}/ran_it`, `#!/bin/sh\necho "$N" >> ${folder}/ran\n`, { mode: 0o755 });
    const suspects = commands.filter((command) => !logged(command).includes("ran_it"));
    const script = 'N=0; export N; for one; do (eval "$one") </dev/null; N=$((N + 1)); done';
    const env = { PATH: `${folder}:/usr/bin:/bin` };
    // The first is the control: it shows that a run would be seen.
    const tried = ["TOKEN=a;ran_it", ...suspects];
    await new Deno.Command("sh", { args: ["-c", script, "sh", ...tried], cwd: folder, env }).output();
    const ran = Deno.readTextFileSync(`${folder}/ran`).trim().split("\n").map((index) => tried[index]);
    assert.deepEqual(ran, [tried[0]], `seed ${random.seed}`);
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
});

Deno.test("a quoted secret goes whole, and the commands around it stay", () => {
  const random = seeded();
  const quotings = [
    (value) => `'${value.replaceAll("'", "'\\''")}'`,
    (value) => `"${value.replace(/["$`\\]/g, "\\$&")}"`,
    (value) => value.replace(/[^\w]/g, "\\$&"),
  ];
  const places = ["API_KEY=% make", "export TOKEN=%", "login --password %", "login --secret=%", "curl -u me:% h"];
  for (let round = 0; round < 500; round++) {
    const value = `Q${random.list(12, () => random.pick([..."QZ ;&|'\"$`()<>#\\"])).join("")}Z`;
    const use = random.pick(places).replace("%", () => random.pick(quotings)(value));
    const joint = random.pick([";", " && ", "|", "\n"]);
    const inner = `first${joint}${use}${joint}last`;
    const command = random.pick([inner, `echo "$(${inner})"`, `sh -c ${quotings[0](inner)}`]);
    const record = logged(command);
    const isRight = !/[QZ]/.test(record) && record.includes(`first${joint}`) && record.includes(`${joint}last`);
    assert.ok(isRight, `seed ${random.seed}: ${command} became ${record}`);
  }
});

Deno.test("a long command stays readable, and the record says how much was cut", () => {
  const long = `echo ${"a".repeat(100_000)}; TOKEN=`;
  assert.equal(logged(`${long}abc; echo TAIL`), `${long}[redacted]; echo TAIL`);
  assert.equal(logged("a".repeat(131_082)), `${"a".repeat(131_072)}… (10 of 131082 characters cut)`);
  const padding = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`p${n}`, "a".repeat(2000)]));
  assert.equal(redact(attempt({ args: { ...padding, command: "ls" } }), NOTHING).args.command, "ls");
  const { args } = redact(attempt({ args: { line: "TOKEN=a;ls" } }), { ...NOTHING, startsPrograms: true });
  assert.equal(args.line, "TOKEN=[redacted];ls");
});

Deno.test("the names of a feature and a caller are kept as they are", () => {
  const names = { feature: "token:team", principal: "secret=ci", reason: "the feature token:team allows it" };
  const { feature, principal, reason } = redact(attempt(names), NOTHING);
  assert.deepEqual({ feature, principal, reason }, names);
});

Deno.test("no input makes redaction slow", () => {
  for (const piece of ["$(", "eval ", "token=", "'a' ", "<<E\n", "a:", "--user=", "${", "\\\\", "x://", "token: "]) {
    assert.equal(typeof logged(piece.repeat(200_000)), "string");
  }
  // Each of these fields once made a copy of the key above it.
  const fields = Object.fromEntries(Array.from({ length: 45_000 }, (_, n) => [`f${n}`, 1]));
  const args = { ["k".repeat(8e6)]: fields, pin: "1234" };
  assert.equal(redact(attempt({ args }), { ...NOTHING, fields: ["pin"] }).args.pin, "[redacted]");
});
