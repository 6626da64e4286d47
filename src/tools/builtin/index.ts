import type { Attachments, Services } from "../../agent/index.js";
import type { Adapter, Workspace } from "../../ports/adapter.js";
import type { Place } from "../../ports/events.js";
import type { Knowledge } from "../../ports/knowledge.js";
import type { Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import type { Skill } from "../../ports/tools.js";
import { TableQueries } from "../../tables/index.js";
import type { Proxies } from "../../util/proxy/index.js";
import type { Definition } from "../definitions.js";
import { attachFile } from "./attach-file.js";
import { calculate } from "./calculate.js";
import { chartTool } from "./chart.js";
import { readAttachment } from "./files.js";
import { findPerson } from "./find-person.js";
import { readHistory } from "./history/index.js";
import { documentTools, searchKnowledge } from "./knowledge.js";
import { postMessage } from "./post-message.js";
import { scheduleTools } from "./schedules.js";
import { loadSkill } from "./skills.js";
import { queryTable } from "./tables.js";
import { fetchPageTool } from "./web.js";

export interface BuiltinOptions {
  settings: Settings;
  store: Store;
  post: Services["post"];
  adapters: Adapter[];
  attachments: Attachments;
  knowledge: Knowledge;
  skills: Skill[];
  proxies?: Proxies;
  readSkillFile(name: string, path: string): Promise<string>;
}

/** The built-in tools that reach beyond the conversation, most useful first. */
export function builtinTools(options: BuiltinOptions): Definition[] {
  const { settings, adapters, attachments, knowledge, skills, readSkillFile } = options;
  const tables = new TableQueries(knowledge, settings);
  const adapterAt = (place: Place): Adapter | undefined =>
    adapters.find(({ platform }) => platform === place.platform);
  const workspaceAt = (place: Place): Workspace | undefined => adapterAt(place)?.workspace;
  return [
    loadSkill(skills, readSkillFile),
    readAttachment(attachments),
    queryTable(tables),
    searchKnowledge(knowledge, tables),
    readHistory(workspaceAt, settings),
    postMessage(adapterAt, options.post),
    findPerson(workspaceAt),
    fetchPageTool(settings, options.proxies),
    ...scheduleTools(options),
    calculate,
    chartTool(tables),
    attachFile(tables),
    ...documentTools(knowledge, attachments, settings),
  ];
}
