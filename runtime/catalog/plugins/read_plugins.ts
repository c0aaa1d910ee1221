import { notLoaded, type Plugin } from "./plugin.ts";
import { readPlugin } from "./read_plugin.ts";
import { WEB_RESEARCH } from "./web_research.ts";

export async function readPlugins(folders: string[]): Promise<Plugin[]> {
  return withoutShadows(await Promise.all(folders.map(readPlugin)));
}

/** Of two plugins that claim one name, for themselves or for something that they bring, the later fails. */
function withoutShadows(plugins: Plugin[]): Plugin[] {
  const owners = new Map([[`skill ${WEB_RESEARCH.name}`, "toolcrib"]]);
  return plugins.map((plugin) => {
    const { name, folder, commands, skills, agents, problem } = plugin;
    const claims = [
      `plugin ${name}`,
      ...commands.map((one) => `command ${one}`),
      ...skills.map((one) => `skill ${one.name}`),
      ...agents.map((one) => `agent ${one.name}`),
    ];
    const taken = problem
      ? undefined
      : claims.find((claim, index) => owners.has(claim) || claims.indexOf(claim) < index);
    if (taken === undefined) {
      for (const claim of problem ? [] : claims) owners.set(claim, folder);
      return plugin;
    }
    return notLoaded(plugin, `The ${taken} is taken by ${owners.get(taken) ?? "another of its own"}.`);
  });
}
