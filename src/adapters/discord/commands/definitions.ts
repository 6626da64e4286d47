import {
  type APIApplicationCommand,
  type APIApplicationCommandSubcommandOption,
  ApplicationCommandOptionType,
  ApplicationCommandType,
  ApplicationIntegrationType,
  InteractionContextType,
  type RESTPostAPIApplicationCommandsJSONBody,
  Routes,
} from "discord.js";
import type { Api } from "../api.js";

export const SLASH_COMMAND = "errand";
export const MENU_COMMAND = "Ask Errand";
export const MAX_QUESTION_LENGTH = 4000;

const PLAIN = {
  home: "What waits for you, and your requests, schedules and usage",
  help: "What I can do",
  approvals: "The cards that wait for your decision",
  schedules: "What is scheduled here",
  accounts: "The accounts that you have signed in to",
  usage: "What has been used today",
  memory: "The facts that are saved here",
  tools: "The tools that you can use here",
  status: "How I am doing",
};

const ASK: APIApplicationCommandSubcommandOption = {
  type: ApplicationCommandOptionType.Subcommand,
  name: "ask",
  description: "Ask something, and get the answer in a DM",
  options: [
    {
      type: ApplicationCommandOptionType.String,
      name: "question",
      description: "What you want to know or have done",
      required: true,
      max_length: MAX_QUESTION_LENGTH,
    },
  ],
};

const WHERE = {
  contexts: [InteractionContextType.Guild, InteractionContextType.BotDM],
  integration_types: [ApplicationIntegrationType.GuildInstall],
};

const COMMANDS: RESTPostAPIApplicationCommandsJSONBody[] = [
  {
    type: ApplicationCommandType.ChatInput,
    name: SLASH_COMMAND,
    description: "Ask Errand, or look in, privately",
    options: [
      ASK,
      ...Object.entries(PLAIN).map(([name, description]) => ({ type: ASK.type, name, description })),
    ],
    ...WHERE,
  },
  { type: ApplicationCommandType.Message, name: MENU_COMMAND, ...WHERE },
];

/** The fields that are set above. Discord adds others, and gives a menu command an empty description. */
const FIELDS = ["type", "name", "description", "options", "required", "max_length", ...Object.keys(WHERE)];
const shapeOf = (command: { description?: string; name: string }): string =>
  JSON.stringify({ description: "", ...command }, FIELDS);

/** Those that Discord lacks, or has in another form. */
export async function unregistered(api: Api, applicationId: string): Promise<typeof COMMANDS> {
  const present = await api.call<APIApplicationCommand[]>("get", Routes.applicationCommands(applicationId));
  const shapes = present.map(shapeOf);
  return COMMANDS.filter((command) => !shapes.includes(shapeOf(command)));
}

/** One by one, since a bulk overwrite would delete the application's other commands. */
export async function register(api: Api, applicationId: string): Promise<void> {
  for (const body of await unregistered(api, applicationId)) {
    await api.call("post", Routes.applicationCommands(applicationId), { body });
  }
}
