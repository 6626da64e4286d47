import type { Attachments, Services } from "../../agent/index.js";
import type { Adapter } from "../../ports/adapter.js";
import type { Knowledge } from "../../ports/knowledge.js";
import type { Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import type { Skill } from "../../ports/tools.js";
import { TableQueries } from "../../tables/index.js";
import type { Definition } from "../definitions.js";
import { attachFile } from "./attach-file.js";
import { calculate } from "./calculate.js";
import { channelTools } from "./channels.js";
import { chartTool } from "./chart.js";
import { readAttachment } from "./files.js";
import { documentTools, searchKnowledge } from "./knowledge.js";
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
  readSkillFile(name: string, path: string): Promise<string>;
}

/** The built-in tools that reach beyond the conversation, most useful first. */
export function builtinTools(options: BuiltinOptions): Definition[] {
  const { settings, adapters, attachments, knowledge, skills, readSkillFile } = options;
  const tables = new TableQueries(knowledge, settings);
  return [
    loadSkill(skills, readSkillFile),
    readAttachment(attachments),
    queryTable(tables),
    searchKnowledge(knowledge, tables),
    ...channelTools(adapters, settings),
    fetchPageTool(settings),
    ...scheduleTools(options),
    calculate,
    chartTool(tables),
    attachFile(tables),
    ...documentTools(knowledge, attachments, settings),
  ];
}
