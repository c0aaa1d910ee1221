import { basename, dirname, extname, join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import { messageOf } from "../../core/result.ts";
import { servers } from "../../policy/format.ts";
import {
  defineShape,
  flag,
  ignored,
  jsonObject,
  list,
  oneOf,
  prose,
  section,
  type Shape,
  text,
} from "../../policy/shape.ts";
import { refuse } from "../../policy/source.ts";
import { readDataFile } from "../../policy/yaml_source.ts";
import { contentOf } from "../../sandbox/process/read_frame.ts";
import { type Agent, HOOKS, notLoaded, type Plugin, type Skill, WEB_RESEARCH } from "./plugin.ts";

export async function readPlugins(folders: string[]): Promise<Plugin[]> {
  return withoutNameClashes(await Promise.all(folders.map(readPlugin)));
}

/** Of two plugins that claim one name, for themselves or for something that they bring, the later fails. */
function withoutNameClashes(plugins: Plugin[]): Plugin[] {
  const owners = new Map([[`skill ${WEB_RESEARCH.name}`, "toolcrib"]]);
  return plugins.map((plugin) => {
    const { name, folder, commands, skills, agents, problem } = plugin;
    if (problem) return plugin;
    const claims = [
      `plugin ${name}`,
      ...commands.map((one) => `command ${one}`),
      ...skills.map((one) => `skill ${one.name}`),
      ...agents.map((one) => `agent ${one.name}`),
    ];
    const taken = claims.find((claim, index) => owners.has(claim) || claims.indexOf(claim) < index);
    if (taken === undefined) {
      for (const claim of claims) owners.set(claim, folder);
      return plugin;
    }
    return notLoaded(plugin, `The ${taken} is taken by ${owners.get(taken) ?? "another of its own"}.`);
  });
}

const name = text(
  "a name",
  (name) => /^[A-Za-z0-9][\w-]{0,63}$/.test(name) ? undefined : 'Use up to 64 letters, digits, "_" and "-".',
);
const toolName = text("a tool's name");
const content = defineShape(
  jsonObject.schema,
  (source) =>
    contentOf(jsonObject(source)) ??
      refuse(source.at, `${source.at.path} must be an MCP text, image or resource item.`),
);

const MANIFEST = section({
  name,
  version: text("a version"),
  description: prose,
  commands: list(name),
  hooks: list(oneOf(HOOKS)),
  servers,
  author: ignored,
  license: ignored,
  homepage: ignored,
  $schema: ignored,
});
const SKILL = section({
  name,
  description: prose,
  instructions: prose,
  toolNames: list(toolName),
  arguments: list(section({ name, description: prose, required: flag })),
  content: list(content),
});
const AGENT = section({
  name,
  description: prose,
  prompt: prose,
  tools: list(toolName),
  model: text("a model's name"),
});

/** Reads a plugin's data files. It runs none of its code, and never throws. */
async function readPlugin(folder: string): Promise<Plugin> {
  // What survives an error: the hooks, as far as they have been read.
  const hooksOnly: Parameters<typeof notLoaded>[0] = { name: basename(folder), folder, hooks: [], modules: {} };
  const read = <T>(file: string, shape: Shape<T>) =>
    readDataFile(join(folder, file), "file", shape).catch((error) =>
      Promise.reject(new Error(`${file}: ${messageOf(error)}`))
    );
  try {
    hooksOnly.hooksLost = moduleIn(folder, "hooks") !== undefined;
    if (!infoAt(join(folder, "plugin.json"))) throw new Error("It has no plugin.json.");
    const { name, version, description, commands = [], hooks = [], servers = [] } = await read("plugin.json", MANIFEST);
    hooksOnly.hooksLost ||= hooks.length > 0;
    Object.assign(hooksOnly, { modules: { hooks: moduleFor(folder, "hooks", hooks) }, hooks, hooksLost: false });
    if (!name || !version) throw new Error('plugin.json needs a "name" and a "version".');
    const skills = await Promise.all(
      dataFilesIn(folder, "skills").map(async (file) => skillOf(await read(file, SKILL), folder, file)),
    );
    const agents = await Promise.all(
      dataFilesIn(folder, "agents").map(async (file) => agentOf(await read(file, AGENT), file)),
    );
    return {
      ...{ name, folder, version, description, commands, hooks, skills, agents },
      modules: { commands: moduleFor(folder, "commands", commands), hooks: hooksOnly.modules.hooks },
      toolFolders: [join(folder, "tools"), ...skills.flatMap(({ toolFolder }) => toolFolder ?? [])],
      servers,
    };
  } catch (error) {
    return notLoaded(hooksOnly, messageOf(error));
  }
}

/** `NAME.yaml`, or `NAME/skill.yaml` beside a folder of tools. A Markdown file in their place is an error. */
function dataFilesIn(folder: string, kind: "skills" | "agents"): string[] {
  const filesIn = (path: string) =>
    infoAt(join(folder, path))?.isDirectory
      ? Array.from(Deno.readDirSync(join(folder, path)), ({ name }) => name).filter((name) => !/^[._]/.test(name))
        .sort().map((name) => `${path}/${name}`)
      : [];
  const stem = (file: string) => file.slice(0, -extname(file).length).toLowerCase();
  const candidates = filesIn(kind).flatMap((path) => [
    path,
    ...kind === "skills" ? filesIn(path).filter((inner) => basename(stem(inner)) === "skill") : [],
  ]);
  const data = candidates.filter((file) => /\.(ya?ml|json)$/i.test(file));
  const unread = candidates.find((file) => /(?<!\/readme)\.md$/i.test(file) && !data.map(stem).includes(stem(file)));
  if (unread) throw new Error(`${unread}: Markdown is not read. Write it as YAML or JSON, or start its name with "_".`);
  return data;
}

function skillOf(written: ReturnType<typeof SKILL>, folder: string, file: string): Skill {
  const hasFolder = file.split("/").length === 3;
  if (!written.instructions) throw new Error(`${file}: A skill needs "instructions".`);
  return {
    name: written.name ?? (hasFolder ? basename(dirname(file)) : basename(file, extname(file))),
    description: written.description ?? "",
    instructions: written.instructions,
    toolNames: written.toolNames ?? [],
    arguments: (written.arguments ?? []).map(({ name, description, required = false }) => {
      if (!name) throw new Error(`${file}: Each of a skill's "arguments" needs a "name".`);
      return { name, description, required };
    }),
    content: written.content ?? [],
    toolFolder: hasFolder ? join(folder, dirname(file), "tools") : undefined,
  };
}

function agentOf({ name, description = "", prompt, tools = [], model }: ReturnType<typeof AGENT>, file: string): Agent {
  if (!prompt) throw new Error(`${file}: An agent needs a "prompt".`);
  return { name: name ?? basename(file, extname(file)), description, prompt, tools, model };
}

/** A module that is there but not declared is refused: a hook that silently never ran would guard nothing. */
function moduleFor(folder: string, kind: "commands" | "hooks", declared: string[]): string | undefined {
  const file = moduleIn(folder, kind);
  if (declared.length > 0 && !file) throw new Error(`plugin.json names ${kind}, but there is no ${kind}.ts.`);
  if (declared.length === 0 && file) {
    throw new Error(`There is a ${basename(file)}, but plugin.json has no "${kind}" list that names what it exports.`);
  }
  return file;
}

function moduleIn(folder: string, kind: "commands" | "hooks"): string | undefined {
  return ["ts", "js"].map((extension) => join(folder, `${kind}.${extension}`)).find(infoAt);
}
