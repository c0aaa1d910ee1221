import { own } from "../../../core/json.ts";
import { print } from "../../terminal/output.ts";
import { defineCommand, UsageError } from "../command.ts";

export const completionsCommand = defineCommand({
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

// Each script runs `toolcrib __complete` (see ../completion.ts) and reads its lines as data. None may hand them to `eval`,
// `compgen -W` or the like, which expand their input.

const BASH = `_toolcrib() {
  local kind word
  COMPREPLY=()
  {
    IFS= read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } < <("\${1/#\\~/$HOME}" __complete line "\${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null </dev/null)
  case $kind in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
    *) [[ \${COMPREPLY[0]-} == *= ]] && compopt -o nospace 2>/dev/null ;;
  esac
  return 0
}
complete -F _toolcrib toolcrib`;

const ZSH = `#compdef toolcrib
_toolcrib() {
  local -a lines found
  lines=("\${(@f)$("\${\${(Q)words[1]}/#\\~/$HOME}" __complete words "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null </dev/null)}")
  found=("\${(@)lines[2,-1]}")
  case $lines[1] in
    files) compset -P 1 '*=' || compset -P '@'; _files ;;
    folders) compset -P '*='; _files -/ ;;
    *)
      compadd -S '' -- \${(M)found:#*=}
      compadd -- \${found:#*=}
      (( $#found ))
      ;;
  esac
}
if [[ $funcstack[1] == _toolcrib ]]; then _toolcrib "$@"; else compdef _toolcrib toolcrib; fi`;

const FISH = `function __toolcrib_complete
    set -l words (commandline -opc)
    set -l partial (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -l lines ($program __complete words $words "$partial" 2>/dev/null </dev/null)
    switch "$lines[1]"
        case files folders
            set -l key (string match -r -- '^(?:.*=|@)' "$partial")
            set -l path (string replace -r -- '^(?:.*=|@)' '' "$partial")
            for found in (__fish_complete_path "$path")
                if test $lines[1] = files; or string match -qr '/(\\t|$)' -- $found
                    printf '%s%s\\n' "$key" $found
                end
            end
        case words
            string join \\n -- $lines[2..]
    end
end
complete -c toolcrib -f -a '(__toolcrib_complete)'`;

const SCRIPTS: Record<string, string> = { bash: BASH, zsh: ZSH, fish: FISH };
