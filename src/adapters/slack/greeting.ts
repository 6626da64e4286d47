import type { Intake } from "../../ports/adapter.js";
import type { Greeting } from "../../ports/home.js";
import { clip } from "../../util/text.js";
import { bullets, literal } from "../../util/wording.js";
import { ignoring, type SlackClient } from "./client.js";
import type { Delivery } from "./delivery.js";
import { AGENT_SCOPE, NO_AGENT_FEATURE } from "./scopes.js";

const TITLE_LENGTH = 75;

interface Dependencies {
  intake: Intake;
  client: SlackClient;
  delivery: Delivery;
  greeting(): Greeting;
}

/** For someone who has opened their DM with Errand, which Slack reports each time. */
export async function welcome(dm: string, deps: Dependencies): Promise<void> {
  const { intake, client, delivery } = deps;
  const { text, prompts } = deps.greeting();
  const areSuggested = await suggest(client, dm, prompts);
  if (!text || !(await intake.once(`greeted:${dm}`))) return;
  // The store forgets after a month, and never knew of those who came before.
  const { messages = [] } = await client.conversations.history({ channel: dm, limit: 1 });
  if (messages.length > 0) return;
  await delivery.tell(
    dm,
    areSuggested ? text : `${text}\n\n${bullets(prompts.map(literal))}`.trim(),
    "greeting",
  );
}

async function suggest(client: SlackClient, dm: string, prompts: string[]): Promise<boolean> {
  if (prompts.length === 0 || !client.isGranted(AGENT_SCOPE)) return false;
  const suggested = client.assistant.threads.setSuggestedPrompts({
    channel_id: dm,
    prompts: prompts.map((message) => ({ title: clip(message, TITLE_LENGTH), message })),
  });
  return (await suggested.catch(ignoring(...NO_AGENT_FEATURE))) !== undefined;
}
