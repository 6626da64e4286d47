import {
  type APIApplicationCommandInteraction,
  type APIInteraction,
  type APIInteractionResponse,
  type APIMessageApplicationCommandInteraction,
  type APIModalSubmitInteraction,
  ApplicationCommandOptionType,
  ApplicationCommandType,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  RESTJSONErrorCodes,
  Routes,
} from "discord.js";
import PQueue from "p-queue";
import type { Intake } from "../../../ports/adapter.js";
import { messageOf, RefusedError } from "../../../ports/errors.js";
import type { Address } from "../../../ports/events.js";
import type { Greeting, Visitor } from "../../../ports/home.js";
import type { Log } from "../../../ports/log.js";
import { type Api, isRefusal, Unavailable } from "../api.js";
import { submittedIn } from "../forms.js";
import { rulesOf } from "../permissions.js";
import { whereIs } from "../places.js";
import { renderNotice } from "../render.js";
import { personOf } from "../text.js";
import { MENU_COMMAND, SLASH_COMMAND } from "./definitions.js";
import { FORM_PREFIX, type QuestionParts, Questions } from "./questions.js";
import { helpText, homeText } from "./views.js";

const { InteractionHasAlreadyBeenAcknowledged, UnknownInteraction } = RESTJSONErrorCodes;
const FAILED = "I couldn't do that just now. Please try again in a moment.";
const DEFERRED: APIInteractionResponse = {
  type: InteractionResponseType.DeferredChannelMessageWithSource,
  data: { flags: MessageFlags.Ephemeral },
};

type Command = APIApplicationCommandInteraction | APIModalSubmitInteraction;

export interface CommandParts extends QuestionParts {
  api: Api;
  greeting(): Greeting;
  log: Log;
}

/** The application's other commands are left to whatever serves them. */
export function isCommand(interaction: APIInteraction): interaction is Command {
  if (interaction.type === InteractionType.ModalSubmit)
    return interaction.data.custom_id.startsWith(FORM_PREFIX);
  if (interaction.type !== InteractionType.ApplicationCommand) return false;
  const { type, name } = interaction.data;
  return type === ApplicationCommandType.Message ? name === MENU_COMMAND : name === SLASH_COMMAND;
}

function isFromMenu(command: Command): command is APIMessageApplicationCommandInteraction {
  return (
    command.type === InteractionType.ApplicationCommand &&
    command.data.type === ApplicationCommandType.Message
  );
}

/** Answers `/errand` and "Ask Errand", to their user alone. */
export class Commands {
  private readonly responding = new PQueue();
  private readonly questions: Questions;

  constructor(
    private readonly intake: Intake,
    private readonly parts: CommandParts,
  ) {
    this.questions = new Questions(intake, parts);
  }

  receive(command: Command): void {
    this.responding.add(() => this.respond(command)).catch((error) => this.warn(error));
  }

  drain(): Promise<void> {
    return this.responding.onIdle();
  }

  private async respond(command: Command): Promise<void> {
    if (isFromMenu(command)) return void (await this.claim(command, this.questions.formFor(command)));
    if (!(await this.claim(command, DEFERRED))) return;
    const markdown = await this.answer(command).catch((error: unknown) => {
      if (error instanceof RefusedError) return error.message;
      this.warn(error);
      return FAILED;
    });
    const { api } = this.parts;
    const { application_id: application, token } = command;
    const [first, ...rest] = renderNotice(markdown);
    await api.call("patch", Routes.webhookMessage(application, token), { body: first, auth: false });
    for (const part of rest) {
      const body = { ...part, flags: part.flags | MessageFlags.Ephemeral };
      await api.call("post", Routes.webhook(application, token), { body, auth: false });
    }
  }

  /** Every replica gets the command and Discord takes the first response, so that decides which goes on. */
  private async claim({ id, token }: Command, body: APIInteractionResponse): Promise<boolean> {
    try {
      await this.parts.api.call("post", Routes.interactionCallback(id, token), { body, auth: false });
      return true;
    } catch (error) {
      if (isRefusal(error, InteractionHasAlreadyBeenAcknowledged, UnknownInteraction)) return false;
      // It may have arrived, and then no other replica will answer.
      if (error instanceof Unavailable) return true;
      throw error;
    }
  }

  private async answer(command: Command): Promise<string> {
    const visitor = await this.visitorOf(command);
    if (command.type === InteractionType.ModalSubmit) {
      return this.questions.ask(command.id, visitor, submittedIn(command).text ?? "", command.data.custom_id);
    }
    const [chosen] = ("options" in command.data && command.data.options) || [];
    const { name = "help", options: [question] = [] } =
      chosen?.type === ApplicationCommandOptionType.Subcommand ? chosen : {};
    if (name === "ask" && question) return this.questions.ask(command.id, visitor, String(question.value));
    if (name === "home" && this.intake.home) {
      return homeText(await this.intake.home(visitor, (address) => this.canSee(visitor.person.id, address)));
    }
    const report = (await this.intake.report?.(visitor, name)) ?? FAILED;
    return name === "help" ? helpText(this.parts.greeting(), report) : report;
  }

  /** The command describes its channel, which may be one that the bot cannot see. */
  private async visitorOf({
    channel,
    guild_id: serverId,
    member,
    user = member?.user,
  }: Command): Promise<Visitor> {
    if (!user || !channel) throw new Error("The interaction names no person or no channel.");
    const parentId = ("parent_id" in channel && channel.parent_id) || undefined;
    const known = { id: channel.id, type: channel.type, name: channel.name ?? undefined, serverId, parentId };
    return { person: personOf(user, member), ...(await whereIs(known, this.parts.directory)) };
  }

  private async canSee(personId: string, { channel: id }: Address): Promise<boolean> {
    const channel = await this.parts.directory.channel(id);
    if (!channel?.serverId) return channel?.recipientId === personId;
    const rules = await rulesOf(this.parts.api, id);
    return rules !== undefined && (await rules.accessFor(personId)) !== "none";
  }

  private warn(error: unknown): void {
    this.parts.log.warn({ error: messageOf(error) }, "Could not answer a Discord command");
  }
}
