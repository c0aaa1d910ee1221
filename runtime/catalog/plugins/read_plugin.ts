import { basename, dirname, extname, join } from "node:path";
import { readDataFile } from "../../policy/data_file.ts";
import type { Server } from "../../policy/policy.ts";
import { servers } from "../../policy/remote_format.ts";
import { flag, jsonObject, list, oneOf, prose, section, type Shape, text } from "../../policy/shape.ts";
import { refuse } from "../../policy/source.ts";
import { contentOf } from "../../sandbox/read_frame.ts";
import { infoAt } from "../../shared/files/disk.ts";
import { messageOf } from "../../shared/result.ts";
import { type Agent, HOOKS, type Plugin, type Skill } from "./plugin.ts";

const name = text(
  "a name",
  (name) => /^[A-Za-z0-9][\w-]{0,63}$/.test(name) ? undefined : 'Use up to 64 letters, digits, "_" and "-".',
);
const toolName = text("a tool's name");
const ignored = () => undefined;
const content: Shape<Skill["content"][number]> = (source) =>
  contentOf(jsonObject(source)) ?? refuse(source.at, `${source.at.path} must be an MCP text, image or resource item.`);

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
export async function readPlugin(folder: string): Promise<Plugin> {
  const empty = {
    name: basename(folder),
    folder,
    commands: [],
    hooks: [],
    modules: {},
    toolFolders: [],
    skills: [],
    agents: [],
    servers: [],
  };
  const read = <T>(file: string, shape: Shape<T>) =>
    readDataFile(join(folder, file), "file", shape).catch((error) =>
      Promise.reject(new Error(`${file}: ${messageOf(error)}`))
    );
  try {
    if (!infoAt(join(folder, "plugin.json"))) throw new Error("It has no plugin.json.");
    const { name, version, description, commands = [], hooks = [], servers = [] } = await read("plugin.json", MANIFEST);
    if (!name || !version) throw new Error('plugin.json needs a "name" and a "version".');
    const skills = await Promise.all(
      dataFilesIn(folder, "skills").map(async (file) => skillOf(await read(file, SKILL), folder, file)),
    );
    const agents = await Promise.all(
      dataFilesIn(folder, "agents").map(async (file) => agentOf(await read(file, AGENT), file)),
    );
    return {
      ...{ name, folder, version, description, commands, hooks, skills, agents },
      modules: { commands: moduleFor(folder, "commands", commands), hooks: moduleFor(folder, "hooks", hooks) },
      toolFolders: [join(folder, "tools"), ...skills.flatMap(({ toolFolder }) => toolFolder ?? [])],
      servers: servers.flatMap(({ name, value }) => value ? [{ name, ...value } as Server] : []),
    };
  } catch (error) {
    return { ...empty, problem: messageOf(error) };
  }
}

/** `NAME.yaml`, or `NAME/skill.yaml` beside a folder of tools. */
function dataFilesIn(folder: string, kind: "skills" | "agents"): string[] {
  const names = (path: string) =>
    infoAt(join(folder, path))?.isDirectory
      ? Array.from(Deno.readDirSync(join(folder, path)), ({ name }) => name).sort()
      : [];
  return names(kind).filter((name) => !/^[._]/.test(name)).flatMap((name) =>
    /\.(ya?ml|json)$/i.test(name)
      ? [`${kind}/${name}`]
      : names(`${kind}/${name}`).filter((inner) => /^skill\.(ya?ml|json)$/i.test(inner)).map((inner) =>
        `${kind}/${name}/${inner}`
      )
  );
}

function skillOf(written: ReturnType<typeof SKILL>, folder: string, file: string): Skill {
  const hasFolder = file.split("/").length === 3;
  if (!written.instructions) throw new Error(`${file}: A skill needs "instructions".`);
  return {
    name: written.name ?? (hasFolder ? basename(dirname(file)) : basename(file, extname(file))),
    description: written.description ?? "",
    instructions: written.instructions,
    toolNames: written.toolNames ?? [],
    arguments: (written.arguments ?? []).flatMap(({ name, description, required = false }) =>
      name ? [{ name, description, required }] : []
    ),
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
  const file = ["ts", "js"].map((extension) => join(folder, `${kind}.${extension}`)).find(infoAt);
  if (declared.length > 0 && !file) throw new Error(`plugin.json names ${kind}, but there is no ${kind}.ts.`);
  if (declared.length === 0 && file) {
    throw new Error(`There is a ${basename(file)}, but plugin.json has no "${kind}" list that names what it exports.`);
  }
  return file;
}
