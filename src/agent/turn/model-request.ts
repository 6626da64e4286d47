import { isObject, parseJson } from "../../ports/json.js";
import type { ModelMessage, ModelRequest, ToolRequest } from "../../ports/model.js";
import { LOAD_SKILL, type Skill } from "../../ports/tools.js";
import { isAllowedIn, mayUseTools } from "../access/rules.js";
import { buildRequest, type Material } from "../memory/context.js";
import { skillHeading, systemPrompt } from "../memory/prompt.js";
import { quote } from "../memory/quote.js";
import type { Recollection } from "../memory/recollection.js";
import { type ContextSize, clipToTokens, sharesOf } from "../memory/tokens.js";
import { scopeOf } from "../runtime/conversation.js";
import type { Job } from "../runtime/services.js";
import type { Turn } from "./state.js";

/** What one model takes. Each refusal narrows it. */
export interface Fit extends ContextSize {
  tools: boolean;
  images: boolean;
}

const UNSEEN: ModelMessage = { role: "user", text: quote("note", "You cannot see the attached images.") };

/** The turn's next request, or undefined if the turn does not fit. */
export function requestFor(
  turn: Turn,
  { settings, tools, current }: Pick<Job, "settings" | "tools" | "current">,
  recollection: Recollection,
  images: ModelMessage[],
  fit: Fit,
): ModelRequest | undefined {
  const scope = scopeOf(turn, current());
  const shares = sharesOf(fit);
  const skills = tools.skills(scope);
  const shown = fit.tools ? tools.shortlist(scope, shares.tools) : [];
  const guides = tools.guides(shown);
  const material: Material = {
    contextTokens: fit.contextTokens,
    maxOutputTokens: fit.maxOutputTokens,
    system: systemPrompt(settings, turn, { skills, guides, shares }),
    tools: shown,
    withoutCalls: !fit.tools,
    current: [
      ...turn.messages,
      ...images.map((image) => (fit.images || !("images" in image) ? image : UNSEEN)),
    ],
    ...recollection,
  };
  const loaded = skills.filter(({ name }) => scope.workingSet.skills.includes(name));
  const request = buildRequest(withLostSkills(material, loaded));
  // The provider runs it, but it is offered by the same rules as any tool.
  const webSearch =
    settings.web.search &&
    !(settings.guard && recollection.exposure.length > 0) &&
    mayUseTools(settings, turn.requester) &&
    isAllowedIn(settings, turn.place, "web_search");
  return request && { webSearch, ...request };
}

/** A skill whose loading has been summarised or trimmed away moves into the system prompt. */
function withLostSkills(material: Material, loaded: Skill[]): Material {
  if (loaded.length === 0) return material;
  const { messages = [] } = buildRequest(material) ?? {};
  const calls = messages.flatMap((message) => (message.role === "assistant" ? message.calls : []));
  const lost = loaded.filter(({ name }) => !calls.some((call) => loadsSkill(call, name)));
  const tokens = sharesOf(material).toolResult / Math.max(lost.length, 1);
  const texts = lost.map(({ name, body }) => clipToTokens(skillHeading(name) + body, tokens));
  return { ...material, system: [material.system, ...texts].join("\n\n") };
}

function loadsSkill({ name, arguments: json }: ToolRequest, skill: string): boolean {
  const args = name === LOAD_SKILL && parseJson(json);
  return isObject(args) && args.name === skill && !args.file;
}
