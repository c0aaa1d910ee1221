import assert from "node:assert/strict";
import { run } from "./scratch.ts";

const NAME = "Test Runner";
const EMAIL = "test@example.com";

/** Gives a function that runs `git` and the rest of a shell line as the user would, outside any sandbox. */
export function gitIn(cwd) {
  const env = {
    ...{ GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" },
    ...{ GIT_AUTHOR_NAME: NAME, GIT_AUTHOR_EMAIL: EMAIL, GIT_COMMITTER_NAME: NAME, GIT_COMMITTER_EMAIL: EMAIL },
  };
  return async (line) => {
    const { code, stdout, stderr } = await run("sh", ["-c", `git ${line}`], { cwd, env });
    assert.equal(code, 0, `git ${line}: ${stderr}`);
    return stdout;
  };
}
