// Follows the parameters' values through a script: into variables, functions, pipes, files and nested shells.
// The order of commands is ignored. A variable that may hold a value anywhere is taken to hold it everywhere.
import { basename } from "node:path/posix";
import { type ValueCheck, variableOf } from "../../core/manifest.ts";
import {
  type Assignment,
  childrenOf,
  type Command,
  type ParameterExpansionPart,
  parseShell,
  type Redirection,
  type SyntaxNode,
} from "../../core/shell_parser.ts";
import {
  type Argument,
  argumentOf,
  derived,
  distinct,
  type Flow,
  flowsIn,
  flowsOf,
  forbid,
  isFreeText,
  outlineOf,
  type Param,
  type Piece,
  selected,
  type Shell,
  stored,
} from "./argument.ts";
import { checkCommand } from "./check_command.ts";
import { CODE_VARIABLE } from "../../core/known_programs.ts";

/** A function is traced at each call, so a short script could otherwise take very long. */
const MOST_STEPS = 200_000;

/** The name under which `$1`, `$@` and the other positional parameters are traced, all as one. */
const POSITIONAL = "@";

/** What a command may read on its descriptors. `text` is known for a here-document with nothing to expand. */
interface Input {
  flows: Flow[];
  text?: string;
}

/** The checks that each call's values must pass. Throws if no check could keep a value from being code or an option. */
export function traceValues(script: string, params: Param[]): ValueCheck[] {
  return new Trace(params, script).run(parseShell(script));
}

class Trace {
  readonly #variables = new Map<string, Flow[]>();
  readonly #files = new Map<string, Flow[]>();
  readonly #functions = new Map<string, SyntaxNode[]>();
  readonly #running = new Set<SyntaxNode>();
  readonly #checks = new Map<string, ValueCheck>();
  /** What `exec` has put on the shell's own descriptors, by direction. */
  readonly #descriptors = new Map<string, Flow[]>();
  #hasLearnt = false;
  #steps = 0;

  constructor(private readonly params: Param[], private readonly source: string) {}

  run(script: SyntaxNode): ValueCheck[] {
    do {
      this.#hasLearnt = false;
      this.#visit(script, { flows: [] });
    } while (this.#hasLearnt);
    return [...this.#checks.values()];
  }

  /** Checks a node, and gives what may flow into its output. */
  #visit(node: SyntaxNode, input: Input): Flow[] {
    if (++this.#steps > MOST_STEPS) throw new Error("It is too complex to check. Move most of it into a script file.");
    switch (node.type) {
      case "Command":
        return this.#redirected(node.redirects, input, (inner) => this.#command(node, inner));
      case "Redirected":
        return this.#redirected(node.redirects, input, (inner) => this.#visit(node.command, inner));
      case "Pipeline":
        return node.commands.reduce((piped, stage) => ({ flows: this.#visit(stage, piped) }), input).flows;
      case "Function":
        this.#define(node.name.value, node.body);
        this.#callFunction(node.name.value, [], { flows: [] });
        return [];
      case "For":
      case "Select": {
        const words = node.wordlist?.map((word) => this.#argument(word, input));
        this.#assign(node.name.value, words?.flatMap(stored) ?? this.#variable(POSITIONAL));
        return this.#visit(node.body, input);
      }
      case "Word":
        this.#pieces(node, input, true);
        return [];
      case "ArithmeticCommand":
      case "ArithmeticBinary":
      case "ArithmeticUnary":
      case "ArithmeticTernary":
      case "ArithmeticGroup":
      case "ArithmeticWord":
      case "ArithmeticCommandExpansion":
        this.#arithmetic(node, input);
        return [];
      case "TestCommand":
        this.#bashTest(node.expression, input);
        return [];
      case "Coproc":
        forbid(this.#everyParam(), "in a command that uses coproc");
        return [];
      default:
        return distinct(childrenOf(node).flatMap((child) => this.#visit(child, input)));
    }
  }

  #command(node: Command, input: Input): Flow[] {
    for (const item of node.prefix) if (item.type === "Assignment") this.#assignment(item, input);
    if (!node.name) return [];
    const words = [node.name, ...node.args].map((word) =>
      word.type === "Assignment" ? this.#assignment(word, input) : this.#argument(word, input)
    );
    // To dash, "&>" puts the command in the background, and the words after the file are another command.
    const both = node.redirects.find(({ operator }) => operator.startsWith("&>"));
    if (both && [node.name, ...node.args].some(({ pos }) => pos > both.pos)) {
      forbid(flowsOf(words), 'in a command with words after "&>", which shells read in different ways');
    }
    if (words.length === 1 && words[0].text === "exec") {
      this.#learn(this.#descriptors, "input", input.flows);
      for (const file of this.#targets(node.redirects, input)) this.#learn(this.#files, file, this.#everyParam());
    }
    const fromFunction = this.#callFunction(words[0].text ?? "", words.slice(1), input);
    // A function may be defined only on some paths, so the program of the same name is checked as well.
    return distinct([...fromFunction, ...checkCommand(words, this.#shell(input))]);
  }

  #shell(input: Input): Shell {
    return {
      input: [...input.flows, ...this.#descriptors.get("input") ?? []],
      inputText: input.text,
      everyParam: this.#everyParam(),
      environment: [...this.#variables].flatMap(([name, flows]) => name === POSITIONAL ? [] : flows),
      assign: (name, flows) => this.#assign(name, flows),
      mayBeArray: (name) => mayBeArray(name, this.source),
      setArguments: (words) => this.#assign(POSITIONAL, words.flatMap(stored)),
      contentOf: (file) => this.#contentOf(file),
      write: (file, flows) => this.#learn(this.#files, fileKey(file), derived(flows)),
      runScript: (text) => this.#visit(parseShell(text), { flows: input.flows }),
      require: (flows, rule, program) => {
        for (const { param: { name } } of flows) {
          if (!this.#checks.has(`${name} ${rule}`)) this.#checks.set(`${name} ${rule}`, { param: name, program, rule });
        }
      },
    };
  }

  #redirected(redirects: readonly Redirection[], outer: Input, run: (input: Input) => Flow[]): Flow[] {
    const input = { ...outer };
    const sources: Flow[] = [];
    for (const redirect of redirects) {
      const source = redirect.type === "HereDoc" ? redirect.body : redirect.target;
      if (!source) continue;
      const word = argumentOf(this.#pieces(source, outer, true));
      if (redirect.operator.endsWith("&")) forbid(word.flows.filter(isFreeText), "where a descriptor's number does");
      if (!redirect.operator.startsWith("<")) continue;
      const isFile = redirect.type === "Redirect" && !startsProcess(source);
      sources.push(...isFile ? [...selected(word.flows), ...this.#contentOf(word)] : derived(word.flows));
      const isVerbatim = redirect.type === "HereDoc" && (redirect.delimiter?.quoted || !/[\\$`]/.test(source.text));
      input.text = isVerbatim && !redirect.descriptor ? source.text : undefined;
    }
    input.flows = distinct([...outer.flows, ...sources]);
    const output = run(input);
    for (const file of this.#targets(redirects, outer)) this.#learn(this.#files, file, derived(output));
    return output;
  }

  /** The files that the redirections write. */
  #targets(redirects: readonly Redirection[], input: Input): string[] {
    return redirects.flatMap((redirect) => {
      if (redirect.type !== "Redirect" || !redirect.target || !/>[>|]?$/.test(redirect.operator)) return [];
      const file = argumentOf(this.#pieces(redirect.target, input, true));
      return file.text === "/dev/null" ? [] : [fileKey(file)];
    });
  }

  #contentOf(file: Argument): Flow[] {
    const key = fileKey(file);
    return distinct([...this.#files].flatMap(([written, flows]) => mayBeSameFile(written, key) ? flows : []));
  }

  #define(name: string, body: SyntaxNode): void {
    const bodies = this.#functions.get(name) ?? [];
    // A nested script is parsed again in each round, so its nodes are told apart by their places.
    if (bodies.some(({ pos, end }) => pos === body.pos && end === body.end)) return;
    this.#functions.set(name, [...bodies, body]);
    this.#hasLearnt = true;
  }

  #callFunction(name: string, words: Argument[], input: Input): Flow[] {
    return (this.#functions.get(name) ?? []).flatMap((body) => {
      this.#assign(POSITIONAL, words.flatMap(stored));
      if (this.#running.has(body)) {
        this.#learn(this.#descriptors, "input", input.flows);
        return derived([...flowsOf(words), ...input.flows]);
      }
      this.#running.add(body);
      const output = this.#visit(body, input);
      this.#running.delete(body);
      return output;
    });
  }

  /** Gives the assignment as one word, which is how `export` and similar commands get it. */
  #assignment({ name, value, index }: Assignment, input: Input): Argument {
    if (index) this.#arithmetic(index, input);
    if (value.type === "Word") {
      const word = argumentOf(this.#pieces(value, input, true));
      this.#assign(name, stored(word));
      return argumentOf([`${name}=`, ...word.pieces]);
    }
    for (const element of value.elements) {
      if (element.text.startsWith("[")) this.#arithmetic(element, input);
      this.#assign(name, stored(this.#argument(element, input)));
    }
    return argumentOf([`${name}=`]);
  }

  #assign(name: string, flows: Flow[]): void {
    if (CODE_VARIABLE.test(name)) forbid(flows.filter(isFreeText), `in ${name}, which decides what code runs`);
    this.#learn(this.#variables, name, flows);
  }

  #learn(table: Map<string, Flow[]>, key: string, flows: Flow[]): void {
    const known = table.get(key) ?? [];
    const all = distinct([...known, ...flows]);
    if (all.length === known.length) return;
    table.set(key, all);
    this.#hasLearnt = true;
  }

  #paramOf(variable: string): Param | undefined {
    return this.params.find((_, index) => variableOf(index) === variable);
  }

  #everyParam(): Flow[] {
    return this.params.map((param) => ({ param, how: "start" }));
  }

  #variable(name: string): Flow[] {
    // These hold text from earlier commands, with no assignment to show it.
    if (/^(_|BASH_(REMATCH|ARGV|COMMAND|EXECUTION_STRING))$/.test(name)) return derived(this.#everyParam());
    const param = this.#paramOf(name);
    const assigned = this.#variables.get(/^(\d+|[@*])$/.test(name) ? POSITIONAL : name) ?? [];
    return param ? [{ param, how: "start" }, ...assigned] : assigned;
  }

  #argument(word: SyntaxNode, input: Input): Argument {
    const parts = childrenOf(word);
    const isOptional = (part: SyntaxNode) =>
      part.type === "ParameterExpansion" && this.#paramOf(part.parameter)?.mayBeAbsent === true;
    return { ...argumentOf(this.#pieces(word, input, false)), mayVanish: parts.length > 0 && parts.every(isOptional) };
  }

  /** `isQuoted` says that the shell does not split the result of an expansion here. */
  #pieces(node: SyntaxNode, input: Input, isQuoted: boolean): Piece[] {
    const inner = (quoted: boolean) => childrenOf(node).flatMap((child) => this.#pieces(child, input, quoted));
    switch (node.type) {
      case "Word":
        return node.parts ? inner(isQuoted) : [node.value];
      case "HereDocBody":
        return node.parts ? inner(true) : [node.text];
      case "Literal":
      case "SingleQuoted":
        return [node.value];
      case "AnsiCQuoted":
        // To dash, the escaped quote ends the string, and all that follows is read in another way.
        if (node.text.includes("\\'")) forbid(this.#everyParam(), "in a command that has \\' within $'...'");
        return [node.value];
      case "DoubleQuoted":
      case "LocaleString":
        return inner(true);
      case "SimpleExpansion":
        return [expansion(this.#variable(node.text.slice(1)), isQuoted)];
      case "ParameterExpansion":
        return this.#parameter(node, input, isQuoted);
      case "CommandExpansion": {
        const output = this.#visit(node.script!, input);
        return [expansion(isQuoted ? output : derived(output), isQuoted)];
      }
      case "ProcessSubstitution": {
        // What is written to >(...) comes from the command around it, and is taken to be any value.
        const flows = node.operator === ">" ? derived(this.#everyParam()) : input.flows;
        const output = this.#visit(node.script!, { flows });
        return ["/dev/fd/", { flows: derived(output) }];
      }
      case "ArithmeticExpansion":
        return [{ flows: this.#arithmetic(node, input) }];
      case "Glob":
        return node.kind === "bracket" ? ["[", ...inner(isQuoted), "]", { flows: [] }] : [{ flows: [] }];
      case "BraceExpansion":
        // Any of the alternatives may come first, and one of them may put a dash before a value.
        return [{ flows: node.text.includes("-") ? derived(flowsIn(inner(isQuoted))) : flowsIn(inner(isQuoted)) }];
      default:
        forbid(flowsIn(inner(isQuoted)), "in a pattern that only some shells know");
        return [{ flows: [] }];
    }
  }

  #parameter(node: ParameterExpansionPart, input: Input, isQuoted: boolean): Piece[] {
    const { parameter, prefix, index, operation } = node;
    const own = this.#variable(parameter);
    if (index) this.#arithmetic(index, input);
    if (prefix === "!" || operation?.type === "Transform" || operation?.type === "Unknown") {
      forbid(this.#everyParam(), "in a command that uses ${!...}, ${...@...} or an unknown expansion");
    }
    if (prefix === "#") return [{ flows: [] }];
    if (!operation) return [expansion(own, isQuoted)];
    if (operation.type === "Default") {
      const operand = this.#pieces(operation.operand, input, isQuoted);
      if (operation.operator.endsWith("+") && this.#paramOf(parameter)) return operand;
      const flows = stored(argumentOf(operand));
      if (operation.operator.endsWith("=")) this.#assign(parameter, flows);
      const splits = operand.some((piece) => typeof piece !== "string" && piece.splits);
      // A default that starts with a dash makes an option of whatever follows it.
      const dash = typeof operand[0] === "string" && operand[0].startsWith("-") ? ["-"] : [];
      return [...dash, ...operation.operator.endsWith("+") ? [] : [expansion(own, isQuoted)], { flows, splits }];
    }
    const operands = childrenOf(operation).flatMap((word) =>
      operation.type === "Slice" ? this.#arithmetic(word, input) : flowsIn(this.#pieces(word, input, true))
    );
    if (operation.type === "Remove" && operation.operator.startsWith("%")) return [expansion(own, isQuoted)];
    return [expansion(derived(operation.type === "Replace" ? [...own, ...operands] : own), isQuoted)];
  }

  /** Bash evaluates the text of a variable in arithmetic, and runs any command in its subscripts. */
  #arithmetic(node: SyntaxNode, input: Input): Flow[] {
    const flows = this.#flowsInArithmetic(node, input);
    forbid(flows.filter(isFreeText), "in arithmetic or a subscript unless its type is a number");
    return derived(flows);
  }

  #flowsInArithmetic(node: SyntaxNode, input: Input): Flow[] {
    if (node.type === "Script") return this.#visit(node, input);
    const isExpansion = node.type === "ParameterExpansion" || node.type === "SimpleExpansion";
    if (isExpansion) return flowsIn(this.#pieces(node, input, true));
    const children = childrenOf(node);
    if (children.length > 0) return children.flatMap((child) => this.#flowsInArithmetic(child, input));
    const text = "value" in node && typeof node.value === "string" ? node.value : "";
    const names = text.match(/[A-Za-z_]\w*|(?<=\$\{?)[\d@*]/g) ?? [];
    return names.flatMap((name) => this.#variable(name));
  }

  /** Where `sh` is dash, `[[` is a missing program, and what follows `||` or `&&` is the next command. */
  #bashTest(node: SyntaxNode, input: Input): void {
    if (node.type === "Word") return void this.#visit(node, input);
    if (node.type === "TestLogical") {
      forbid(this.#flowsInArithmetic(node, input), 'in [[ ]] with "||" or "&&". Join two tests in [ ] instead');
    }
    const isArithmetic = "operator" in node && /^-(eq|ne|[lg][te]|v|R)$/.test(node.operator);
    if (isArithmetic) this.#arithmetic(node, input);
    else for (const child of childrenOf(node)) this.#bashTest(child, input);
  }
}

function expansion(flows: Flow[], isQuoted: boolean): Piece {
  const values = flows.filter((flow) => isFreeText(flow) && (flow.how === "start" || flow.how === "inside"));
  if (!isQuoted) forbid(values, "in an expansion with no quotes, which would be split into words. Put it in quotes");
  return { flows, splits: !isQuoted };
}

function mayBeArray(name: string, script: string): boolean {
  if (/^(BASH_\w+|DIRSTACK|MAPFILE|PIPESTATUS)$/.test(name)) return true;
  const assigned = String.raw`\b${name}(\+?=\(|\[)`;
  const read = String.raw`\b(mapfile|readarray|read\b.*\s-\w*a).*${name}\b`;
  return new RegExp(`${assigned}|${read}`).test(script);
}

function startsProcess(word: SyntaxNode): boolean {
  return childrenOf(word)[0]?.type === "ProcessSubstitution";
}

/** In a key, `*` stands for a glob or an expansion, and so for any text. */
function mayBeSameFile(a: string, b: string): boolean {
  if (!a.includes("*") && !b.includes("*")) return a === b;
  const [partsOfA, partsOfB] = [a.split("*"), b.split("*")];
  const [startA, startB, endA, endB] = [partsOfA[0], partsOfB[0], partsOfA.at(-1)!, partsOfB.at(-1)!];
  return (startA.startsWith(startB) || startB.startsWith(startA)) && (endA.endsWith(endB) || endB.endsWith(endA));
}

/** Files are told apart by their last name only, since the current folder is not followed. */
function fileKey(file: Argument): string {
  return basename(outlineOf(file, "*"));
}
