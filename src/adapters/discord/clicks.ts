import {
  type APIInteraction,
  type APIInteractionResponse,
  type APIMessageComponentInteraction,
  type APIModalSubmitInteraction,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  RESTJSONErrorCodes,
  Routes,
} from "discord.js";
import PQueue from "p-queue";
import type { Intake } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import type { ClickEvent } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { type Api, unlessRefused } from "./api.js";
import { modalFor, submittedIn } from "./forms.js";
import type { Hints } from "./hints.js";
import { keyFor, timeOf } from "./ids.js";
import type { Lanes } from "./lanes.js";
import { addressOf } from "./places.js";
import { personOf } from "./text.js";

/** Discord allows 3 s for a response, the way there and back included. */
const STORE_DEADLINE_MS = 2000;

const STORED: APIInteractionResponse = { type: InteractionResponseType.DeferredMessageUpdate };
const NOT_STORED: APIInteractionResponse = {
  type: InteractionResponseType.ChannelMessageWithSource,
  data: {
    content: "I couldn't record that just now. Please try again in a moment.",
    flags: MessageFlags.Ephemeral,
  },
};

type Click = APIMessageComponentInteraction | APIModalSubmitInteraction;

/** Responds to buttons, selects and forms. */
export class Clicks {
  private readonly responding = new PQueue();

  constructor(
    private readonly api: Api,
    private readonly intake: Intake,
    private readonly lanes: Lanes,
    private readonly log: Log,
  ) {}

  receive(interaction: APIInteraction): void {
    const { type } = interaction;
    if (type !== InteractionType.MessageComponent && type !== InteractionType.ModalSubmit) return;
    this.responding
      .add(() => this.respond(interaction))
      .catch((error) => this.log.warn({ error: messageOf(error) }, "Could not respond to a Discord click"));
  }

  drain(): Promise<void> {
    return this.responding.onIdle();
  }

  private async respond(click: Click): Promise<void> {
    const body = await this.take(click);
    // Every replica gets the click, and Discord takes the first response.
    await unlessRefused(
      this.api.call("post", Routes.interactionCallback(click.id, click.token), { body, auth: false }),
      RESTJSONErrorCodes.InteractionHasAlreadyBeenAcknowledged,
    );
  }

  /** A click takes its turn behind its channel's messages, but is never kept for later. */
  private take(click: Click): Promise<APIInteractionResponse> {
    const event = eventOf(click);
    return new Promise((resolve) => {
      let tooLate = false;
      const deadline = setTimeout(() => {
        tooLate = true;
        this.log.warn({}, "Could not store a Discord click in time");
        resolve(NOT_STORED);
      }, STORE_DEADLINE_MS);
      void this.lanes.add(event.address.thread ?? event.address.channel, async () => {
        if (tooLate) return;
        try {
          const isPress = click.type === InteractionType.MessageComponent;
          const form = isPress && (await this.intake.formOf?.(event.controlId, event.person));
          if (!form && !tooLate) await this.intake.accept(event);
          resolve(form ? modalFor(event.controlId, form) : STORED);
        } catch (error) {
          this.log.warn({ error: messageOf(error) }, "Could not store a Discord click");
          resolve(NOT_STORED);
        }
        clearTimeout(deadline);
      });
    });
  }
}

function eventOf(click: Click): ClickEvent {
  const { id, channel, member, data } = click;
  const user = member?.user ?? click.user;
  if (!user || !channel) throw new Error("The interaction names no person or no channel.");
  const parentId = ("parent_id" in channel && channel.parent_id) || undefined;
  const hints: Hints = {
    application: click.application_id,
    token: click.token,
    receivedAt: String(Date.now()),
  };
  return {
    type: "click",
    key: keyFor(id),
    at: timeOf(id),
    person: personOf(user, member),
    address: { ...addressOf({ id: channel.id, type: channel.type, parentId }), hints },
    controlId: ("values" in data && data.values[0]) || data.custom_id,
    ...(click.type === InteractionType.ModalSubmit && submittedIn(click)),
  };
}
