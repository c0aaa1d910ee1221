// What toolcrib knows of how common programs read their arguments. An option that is missing here is taken to have no
// value, so the word after it may not start with a dash. List an option as `valued` only if it always takes one.

export interface Grammar {
  /** Options that take the next word, or the rest of their own, as data. */
  valued?: string[];
  /** Options whose value is code, or names code. */
  code?: string[];
  /** Short options whose value, if any, is the rest of their own word. */
  attached?: string[];
  /** Options after whose value no further option is read. */
  last?: string[];
  /** The first operand ends the options. */
  optionsFirst?: boolean;
  /** An operand is code or a command, so it matters which word comes where. */
  runsOperand?: boolean;
}

export interface Interpreter extends Grammar {
  /** Those of `code` that give the program, so that no operand does. */
  program: string[];
  /** Those of `program` that give it as text, rather than by name. */
  inline: string[];
  /** Without such an option, the first operand is the program's text, rather than its file. */
  operandIsText?: boolean;
}

export interface Wrapper extends Grammar {
  /** Its options that take no value. With an option that is not known, the command cannot be found. */
  flags: string[];
  /** How many operands come before the command. */
  skips: number;
}

const list = (words: string) => words.split(" ").filter(Boolean);

/** A table in which one entry serves all the names in its key. */
function byName<T>(entries: Record<string, T>): Map<string, T> {
  return new Map(Object.entries(entries).flatMap(([names, entry]) => list(names).map((name) => [name, entry])));
}

export const SHELLS = list("sh bash rbash dash ash zsh ksh mksh yash posh");

/** Programs that may run any argument or input, or whose language is not followed here. No value may reach them. */
export const EVALUATORS = [
  ...list("let ssh mosh watch su runuser sg script parallel at batch crontab tmux screen expect gdb entr hyperfine"),
  ...list("fish csh tcsh pwsh powershell cmd osascript ed ex vi vim nvim emacs dc m4 gnuplot compgen complete"),
  ...list("enable hash bind fc jobs"),
];

/** Variables that shells, loaders and common programs take code from. */
export const CODE_VARIABLE = new RegExp(
  "^(PATH|IFS|ENV|BASH_ENV|SHELL|SHELLOPTS|PS[0-4]|VISUAL|BROWSER|LESSOPEN|MAKEFLAGS|CC|CXX|" +
    "S?RANDOM|OPTIND|HISTCMD|BASH_(CMDS|ALIASES)|" +
    "(LD|DYLD|GIT_CONFIG)_\\w+|GIT_(SSH|EXEC_PATH|EXTERNAL_DIFF)|\\w*(PAGER|EDITOR|ASKPASS|_COMMAND)|" +
    "(NODE|TAR|JAVA_TOOL)_OPTIONS|NODE_PATH|PYTHON(PATH|HOME|STARTUP)|PERL5\\w+|RUBY(OPT|LIB))$",
);

/** Long options that take a command, in whichever program has them. */
export const CODE_OPTION =
  /^--([\w-]*-)?(eval|exec|execute|command|cmd|program|shell|editor|pager|entrypoint|rsh|upload-pack|receive-pack)$/;

/** Calls with which the text of a program runs other text. */
export const RUNS_TEXT =
  /(?<![.\w])(eval|exec)\b|\b(system|popen|execSync|shell_exec|passthru)\b\s*[("'$@]|shell\s*=\s*True|\|\s*(getline|"(\w*\/)*\w*sh")/;

function interpreter(inline: string, named: string, code: string, valued: string, more: object = {}): Interpreter {
  const program = list(`${inline} ${named}`);
  const options = { program, inline: list(inline), code: [...program, ...list(code)], valued: list(valued) };
  return { ...options, optionsFirst: true, runsOperand: true, ...more };
}

const TEXT_FIRST = { operandIsText: true, optionsFirst: false };

export const INTERPRETERS = byName<Interpreter>({
  "python pypy": interpreter("-c", "-m", "-W -X", "--check-hash-based-pycs", { last: ["-c", "-m"] }),
  "node nodejs tsx ts-node": interpreter("-e -p -pe --eval --print", "", "-r --require --import --loader", ""),
  "deno bun": interpreter("-e -p --eval --print", "", "-c --config --import-map --preload -r", "--filter"),
  perl: interpreter("-e -E", "", "-M -m -I", "", { attached: ["-i", "-F"] }),
  ruby: interpreter("-e", "", "-r -I", "-C -E", { attached: ["-i", "-F"] }),
  php: interpreter("-r -R -B -E", "-f -F", "-d -c -z", ""),
  "lua luajit Rscript R julia tclsh guile racket groovy": interpreter("-e -E", "", "-l -L", ""),
  "awk gawk mawk nawk": interpreter("-e --source", "-f --file -E", "-i --include -l --load -W", "-v --assign -F", {
    operandIsText: true,
  }),
  "sed gsed": interpreter("-e --expression", "-f --file", "", "-l --line-length", { ...TEXT_FIRST, attached: ["-i"] }),
  "jq gojq": interpreter("", "-f --from-file", "-L", "--indent", TEXT_FIRST),
});

/** Database clients run their input, and the operands from this position on. */
export const SQL_CLIENTS = byName<Grammar & { firstStatement: number }>({
  "sqlite duckdb": { code: list("-cmd -init -c"), firstStatement: 1 },
  psql: { code: list("-c -f --file -v --set"), valued: list("-d -h -p -U"), firstStatement: Infinity },
  "mysql mariadb": { code: list("-e"), valued: list("-D -h -P -u"), firstStatement: Infinity },
});

function wrapper(flags: string, valued: string, skips = 0, code = ""): Wrapper {
  return { flags: list(flags), valued: list(valued), code: list(code), skips, optionsFirst: true, runsOperand: true };
}

/** Programs that run the command in their arguments. */
export const WRAPPERS = byName<Wrapper>({
  env: wrapper("-i -0 -v --ignore-environment", "-u --unset -C --chdir"),
  "sudo doas": wrapper("-E -H -n -S -k -b --preserve-env", "-u --user -g --group -p -D"),
  "command builtin": wrapper("-p -v -V", ""),
  exec: wrapper("-c -l", "-a"),
  "nohup busybox toybox chronic unbuffer caffeinate": wrapper("", ""),
  setsid: wrapper("-c -f -w", ""),
  time: wrapper("-p -v -a -l", "-f -o"),
  nice: wrapper("-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-n --adjustment"),
  ionice: wrapper("-t", "-c -n"),
  stdbuf: wrapper("", "-i -o -e"),
  "timeout gtimeout": wrapper("-v --foreground --preserve-status --verbose", "-k --kill-after -s --signal", 1),
  flock: wrapper("-n -s -x -o", "-w -E", 1),
  "chroot taskset chrt": wrapper("-c -f -r", "", 1),
  "strace ltrace": wrapper("-f -c -t -q", "-s", 0, "-o -e"),
  "unshare nsenter valgrind fakeroot xvfb-run firejail": wrapper("-r -n -m -U -q -a", ""),
  "npx bunx uvx": wrapper("-y --yes --no-install -q", "", 0, "-p --package --from --with"),
  xargs: wrapper("-0 -r -t -x --null --no-run-if-empty", "-I -n -P -L -d -s -E --max-args --max-procs --delimiter"),
});

/** Programs that are wrappers with one of their subcommands. The key is the program and that subcommand. */
export const SUBCOMMAND_WRAPPERS = byName<Wrapper>({
  "uv:run poetry:run pipenv:run pdm:run pipx:run conda:run": wrapper(
    "-q --quiet --frozen --locked --no-sync --no-project --offline",
    "-n --extra --group",
    0,
    "--with --python --project --directory",
  ),
  "npm:exec npm:x pnpm:exec pnpm:dlx yarn:exec yarn:dlx bundle:exec": wrapper("-y --yes", "", 0, "--package"),
  "docker:exec podman:exec": wrapper("-i -t -d --interactive --tty", "-u --user -w --workdir -e --env", 1),
});

function plain(valued: string, code = ""): Grammar {
  return { valued: list(valued), code: list(code) };
}

/** Programs that start no command that their operands name. */
export const PLAIN_PROGRAMS = byName<Grammar>({
  "grep egrep fgrep": plain("-e --regexp -f --file -m --max-count -A -B -C --include --exclude --exclude-dir"),
  rg: plain("-e --regexp -f -g --glob -t --type -T -m -A -B -C -r --replace", "--pre --hostname-bin"),
  "head tail": plain("-n -c --lines --bytes"),
  cut: plain("-b -c -d -f --delimiter --fields"),
  sort: plain("-k -t -o -S -T --key --output"),
  date: plain("-d --date -r -f"),
  "mkdir install": plain("-m"),
  touch: plain("-d -r -t"),
  paste: plain("-d"),
  diff: plain("-U -x -I --label"),
  tar: plain("-f --file -C --directory --exclude", "-I -F --checkpoint-action --info-script"),
  rsync: plain("--exclude --include", "-e --rsync-path"),
  "scp sftp": plain("-P -i", "-o -S -F -D"),
  zip: plain("", "-TT"),
  curl: plain(
    "-d --data --data-raw --data-binary --data-urlencode --json -H --header -o --output -X -u -A -F -m --url -w",
    "-K --config",
  ),
  wget: plain("-O -o -P -U --header", "-e --config --use-askpass"),
  "cc gcc g++ c++ clang clang++": plain("-o -I -L -l -D -U -O", "-B -wrapper"),
  "make gmake": plain("", "-f --file --makefile -E -C --directory"),
  "cat ls wc tr uniq tee cp mv rm ln rmdir chmod stat file du which type man basename dirname realpath readlink": {},
  "cd pwd apt apt-cache apt-get brew pgrep pkill whereis": {},
});

export const GIT: Grammar = {
  ...plain("-C --git-dir --work-tree --namespace", "-c --config-env --exec-path"),
  optionsFirst: true,
  runsOperand: true,
};

export const GIT_COMMANDS = byName<Grammar>({
  "commit tag merge stash notes": plain("-m --message -F --author"),
  "log show shortlog rev-list diff": plain("-n --max-count -S -G --grep --author --since --until"),
  grep: plain("-e -f -A -B -C", "-O"),
  clone: plain("-b --branch --depth", "-u -c --config --template"),
  "rebase difftool": plain("", "-x --extcmd"),
});

/** Git's commands that run their arguments, or store them to be run later. */
export const GIT_EVALUATORS = /^(config (?!.*(--get|user\.))|bisect run|submodule .*foreach|filter-branch|hook )/;

/** The tests and actions of `find` that take one word of data. */
export const FIND_VALUED =
  /^-(i?(name|path|regex|lname|wholename)|x?type|[acm](time|min)|newer\w*|size|perm|user|group|links|(max|min)depth)$/;

/** Programs whose output holds the names or the contents of files, and not the text of their arguments. */
export const FILE_READERS = list("wc cat head tail grep egrep fgrep rg ls du stat file sort uniq cut");

/** Programs that write to the files that their arguments name. */
export const FILE_WRITERS = list("tee cp mv ln install curl wget dd");
