// Types the commands of the tutorial and the README at a terminal, and compares the output with what those pages show.
import assert from "node:assert/strict";
import { delimiter, dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { connectMcp } from "./support/mcp_client.ts";
import { atTerminal, needsTerminal, running } from "./support/running.ts";
import { CHECKOUT, run, scratch } from "./support/scratch.ts";

/** The shell's prompt, which must not occur in any output. */
const SHELL_PROMPT = "tutorial-shell: ";

const textOf = (name) => Deno.readTextFileSync(join(CHECKOUT, name));

/**
 * What a page tells its reader to do, in order. A `console` block holds commands, each with the output that is shown.
 * A block whose first line is a comment with a file's name is a file to save.
 */
function stepsOf(page, prompt) {
  return [...page.matchAll(/^```(\w+)\n([^]*?)^```/gm)].flatMap(([, language, source]) => {
    const file = source.match(/^(?:\/\/|#) (\S+)\n/)?.[1];
    if (file) return [{ file, source }];
    if (language !== "console") return [];
    return `\n${source}`.split(`\n${prompt}`).slice(1).map((part) => {
      const [command, ...output] = part.split("\n");
      return { command, shown: output.join("\n") };
    });
  });
}

const withoutTimes = (text) => text.replace(/\d{4}-\d\d-\d\d[T ][\d:.]+Z?/g, "TIME").trim();

/**
 * Types a command and the answers that are shown with it, and checks what is on the screen by the next `prompt`.
 * `paths` pairs each path of this run with the one that the page shows. Returns the text on the screen.
 */
async function typeAndCompare(terminal, { command, shown }, prompt, paths) {
  const start = terminal.output().length;
  await terminal.send(`${command}\r`);
  for (const [, question, answer] of shown.matchAll(/^(Allow\? \S+ )(.+)$/gm)) {
    await terminal.sees(question);
    await terminal.send(`${answer}\r`);
  }
  await terminal.sees(prompt);
  const output = terminal.output().slice(start, terminal.output().lastIndexOf(prompt));
  const screen = stripVTControlCharacters(output).replaceAll("\r", "").replace(/ +$/gm, "");
  const withShownPaths = paths.reduce((text, [real, inPage]) => text.replaceAll(real, inPage), screen);
  assert.equal(withoutTimes(withShownPaths), withoutTimes(`${command}\n${shown}`));
  return screen;
}

/**
 * A shell at a terminal, in the checkout. Its home folder is the scratch folder, where toolcrib keeps its files in their
 * usual places, since a printed entry would repeat `TOOLCRIB_HOME`. Deno keeps its own cache.
 */
async function openShell(s) {
  const { denoDir } = JSON.parse((await run(Deno.execPath(), ["info", "--json"])).stdout);
  Deno.mkdirSync(join(s.root, ".cache"));
  if (s.exists("../home/cache")) Deno.renameSync(join(s.home, "cache"), join(s.root, ".cache/toolcrib"));
  const env = {
    ...s.env,
    HOME: s.root,
    TOOLCRIB_HOME: "",
    XDG_CONFIG_HOME: join(s.root, ".config"),
    XDG_STATE_HOME: join(s.root, ".local/state"),
    XDG_CACHE_HOME: join(s.root, ".cache"),
    DENO_DIR: denoDir,
    PATH: `${dirname(Deno.execPath())}${delimiter}${Deno.env.get("PATH")}`,
    TERM: "dumb",
    SHELL: "/bin/sh",
  };
  const shell = `stty cols 120 rows 50; exec env PS1='${SHELL_PROMPT}' bash --norc --noediting -i`;
  return { env, terminal: running("script", ["-qec", shell, "/dev/null"], { cwd: CHECKOUT, env }) };
}

Deno.test("the tutorial's commands print what it shows, and its entry connects a client", needsTerminal(), async () => {
  await using s = scratch();
  const folder = join(s.root, "crib-tutorial");
  const paths = [[Deno.execPath(), "/usr/local/bin/deno"], [s.root, "/home/you"], [CHECKOUT, "/home/you/toolcrib"]];
  const shell = await openShell(s);
  await using terminal = shell.terminal;
  await terminal.sees(SHELL_PROMPT);

  let output = "";
  for (const step of stepsOf(textOf("docs/tutorial.md"), "$ ")) {
    if (step.file) s.write(join(folder, step.file), step.source);
    else output = await typeAndCompare(terminal, step, SHELL_PROMPT, paths);
  }

  // The last command printed the client's entry. What follows is what the tutorial asks of the agent.
  const entry = JSON.parse(output.slice(output.indexOf("{"), output.lastIndexOf("}") + 1)).mcpServers.toolcrib;
  const forms = [];
  const onForm = (form) => {
    forms.push(form.message);
    return { action: "decline" };
  };
  await using agent = await connectMcp({ program: entry.command, cliArgs: () => entry.args, env: shell.env }, {
    onForm,
  });
  await agent.call("finish_task", { path: "todo.md", task: "Buy milk" });
  assert.equal(s.read(join(folder, "todo.md")), "- [x] Buy milk\n- [x] Call the plumber\n");
  assert.deepEqual(forms, []);
  await agent.call("write_file", { path: "new.md", content: "hello" });
  assert.match(forms.join(), /\+hello/);
});

Deno.test("the README's tool asks, changes the file and is undone, as the README shows", needsTerminal(), async () => {
  await using s = scratch({ ".gitignore": textOf(".gitignore") });
  // The README tells its reader to save this tool in the checkout, so its name may be taken.
  const readme = textOf("README.md").replaceAll("replace_text", "readme_tool");
  const [tool, ...commands] = stepsOf(readme, "toolcrib> ");
  s.write(`../${tool.file}`, tool.source);
  await using terminal = atTerminal(s);
  await terminal.sees("toolcrib> ");

  const contents = [];
  for (const step of commands) {
    await typeAndCompare(terminal, step, "toolcrib> ", [[s.workspace, "/home/you/toolcrib"]]);
    contents.push(s.read(".gitignore"));
  }
  assert.deepEqual(contents, [textOf(".gitignore").replace("dist", "build"), textOf(".gitignore")]);
});
