import assert from "node:assert/strict";
import { remediesFor } from "../../../runtime/sandbox/walls/enable_bubblewrap.ts";

const APPARMOR = { "kernel.apparmor_restrict_unprivileged_userns": "1" };
const ubuntu = { bwrap: "/usr/bin/bwrap", distributions: ["ubuntu", "debian"], isFiltered: false, sysctls: {} };
const linesFor = (facts) => remediesFor({ ...ubuntu, ...facts }).flatMap(({ lines }) => lines);

Deno.test("a missing bubblewrap gets the distribution's own command", () => {
  assert.deepEqual(linesFor({ bwrap: undefined }), ["sudo apt-get install bubblewrap"]);
  assert.deepEqual(linesFor({ bwrap: undefined, distributions: ["rocky", "rhel"] }), ["sudo dnf install bubblewrap"]);
  assert.match(remediesFor({ ...ubuntu, bwrap: undefined, distributions: [] })[0].cause, /bubblewrap package/);
});

Deno.test("Ubuntu 24.04 gets a profile for bubblewrap alone, after the installation if that is needed too", () => {
  const [install, write, load] = linesFor({ bwrap: undefined, sysctls: APPARMOR });
  assert.match(install, /apt-get/);
  assert.match(write, /profile bwrap \/usr\/bin\/bwrap .*userns,.* \| sudo tee \/etc\/apparmor.d\/bwrap$/);
  assert.equal(load, "sudo apparmor_parser -r /etc/apparmor.d/bwrap");
  assert.match(linesFor({ bwrap: "/usr/local/bin/bwrap", sysctls: APPARMOR })[0], /bwrap \/usr\/local\/bin\/bwrap/);
});

Deno.test("only the sysctl that is off is named", () => {
  const names = ["kernel.unprivileged_userns_clone", "user.max_user_namespaces"];
  for (const [off, on] of [names, names.toReversed()]) {
    const text = linesFor({ sysctls: { [off]: "0", [on]: "1" } }).join("\n");
    assert.deepEqual([text.includes(off), text.includes(on)], [true, false]);
  }
});

Deno.test("a container gets its engine's options, and an unknown cause a command to try", () => {
  assert.match(
    linesFor({ container: "docker", isFiltered: true }).join(),
    /seccomp=unconfined.*systempaths=unconfined/,
  );
  assert.match(linesFor({ container: "podman", isFiltered: true }).join(), /unmask=ALL/);
  assert.deepEqual(linesFor({ container: "docker", bwrap: undefined }), ["apt-get install bubblewrap"]);
  assert.match(linesFor({ container: "docker" }).join(), /systempaths/);
  assert.doesNotMatch(
    linesFor({ container: "docker", sysctls: { "user.max_user_namespaces": "0" } }).join(),
    /systempaths/,
  );
  assert.match(linesFor({}).join(), /^bwrap --unshare-all/);
  assert.match(remediesFor({ ...ubuntu, isFiltered: true })[0].cause, /seccomp/);
});
