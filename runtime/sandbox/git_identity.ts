import { NO_GRANTS } from "./grants.ts";
import { programsOf } from "./programs.ts";

/** A .gitconfig with the user's name and address, so that a program can commit. The user's own may hold credentials. */
export async function gitIdentity(workspace: string): Promise<string> {
  const [git] = programsOf({ ...NO_GRANTS, run: ["git"] }, workspace).files;
  const lines = await Promise.all(["name", "email"].map(async (key) => {
    const args = ["config", "--global", "--includes", `user.${key}`];
    const output = await Promise.try(() => new Deno.Command(git ?? "git", { args, cwd: "/", stdin: "null" }).output())
      .catch(() => undefined);
    return output?.success ? `\t${key} = ${JSON.stringify(new TextDecoder().decode(output.stdout).trim())}\n` : "";
  }));
  return `[user]\n${lines.join("")}`;
}
