import { own } from "../../../core/json.ts";
import { print } from "../../terminal/output.ts";
import { defineCommand, UsageError } from "../command.ts";
import { SCRIPTS } from "../completion/scripts.ts";

export default defineCommand({
  summary: "Print the script that makes Tab complete toolcrib in a shell.",
  usage: "bash|zsh|fish",
  details: `Add one line to the shell's start-up file:
  ~/.bashrc                    eval "$(toolcrib completions bash)"
  ~/.zshrc, after compinit     eval "$(toolcrib completions zsh)"
  ~/.config/fish/config.fish   toolcrib completions fish | source`,
  operands: { least: 1, most: 1 },
  options: {},
  completes: (given) => given.length === 0 ? Object.keys(SCRIPTS) : [],
  run({ operands: [shell] }) {
    const script = own(SCRIPTS, shell);
    if (!script) throw new UsageError(`There are completions for bash, zsh and fish, not ${JSON.stringify(shell)}.`);
    print(script);
  },
});
