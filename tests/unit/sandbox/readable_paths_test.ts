import assert from "node:assert/strict";
import { dirname } from "node:path";
import { isInside, ReadablePaths } from "../../../runtime/sandbox/toolchain/readable_paths.ts";
import { seeded } from "../../support/random.ts";
import { scratch } from "../../support/scratch.ts";

const FOLDERS = ["", "bin", ".local", ".local/bin", ".local/share", ".config", "sdk", "sdk/bin", ".cargo/bin", ".ssh"];
const PRIVATE = [
  ...["diary.txt", ".npmrc", ".ssh/config", ".config/app.json", ".local/share/app/token", "lib/notes", "bin/.env"],
  ...["bin/old/notes", "sdk/etc/npmrc", "sdk/bin/id_rsa", ".cargo/credentials.toml", "state/approvals"],
];

Deno.test("whatever the PATH and its links, no private file is opened, and an opened folder's programs run", async () => {
  const random = seeded();
  for (let round = 0; round < 40; round++) {
    await using s = scratch(Object.fromEntries(PRIVATE.map((path) => [path, "text"])), { emptyCache: true });
    const programs = FOLDERS.map((folder) => s.write(`./${folder}/tool`, "#!/bin/sh\n"));
    for (const file of programs) Deno.chmodSync(file, 0o755);
    const targets = [...programs, ...FOLDERS.map(s.at), ...PRIVATE.map(s.at)];
    const links = Array.from({ length: 6 }, (_, i) => s.at(`./${random.pick(FOLDERS)}/link${i}`));
    for (const link of links) Deno.symlinkSync(random.pick([...targets, ...links]), link);

    const [closed, mixed] = [["state", ".ssh"].map(s.at), [".config", ".local/share"].map(s.at)];
    const readable = new ReadablePaths({ shown: ["/usr", "/bin"], writable: [], closed, mixed });
    const path = random.list(6, () => random.pick([...programs.map(dirname), ...links]));
    const opened = path.filter((folder) => readable.openPrograms(folder));
    const where = `seed ${random.seed}, round ${round}, PATH ${path}`;
    const exposed = PRIVATE.filter((file) => [...readable.paths].some((open) => isInside(s.at(file), open)));
    assert.deepEqual(exposed, [], where);
    for (const folder of opened) assert.ok(readable.reaches(`${folder}/tool`), `${folder}: ${where}`);
    for (const folder of ["bin", "sdk/bin"].map(s.at)) assert.equal(opened.includes(folder), path.includes(folder));
  }
});
