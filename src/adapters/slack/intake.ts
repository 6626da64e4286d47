import type { BlockAction, MessageShortcut, ReceiverEvent, ViewSubmitAction } from "@slack/bolt";
import type { AppHomeOpenedEvent } from "@slack/types";
import PQueue from "p-queue";
import type { Intake } from "../../ports/adapter.js";
import type { Form } from "../../ports/content.js";
import { messageOf } from "../../ports/errors.js";
import type { ClickEvent, PlatformEvent } from "../../ports/events.js";
import type { Greeting } from "../../ports/home.js";
import type { Log } from "../../ports/log.js";
import { clickOf, isOnHomeTab } from "./clicks.js";
import type { SlackClient } from "./client.js";
import type { Delivery } from "./delivery.js";
import type { Directory } from "./directory.js";
import { deletionOf, eventOf } from "./events.js";
import { modalFor, submissionOf } from "./forms.js";
import { welcome } from "./greeting.js";
import { HomeTab } from "./home.js";
import type { Identity } from "./identity.js";
import type { Remarks } from "./remarks.js";
import { ASK, openQuestion, questionOf } from "./shortcut.js";
import type { Sources } from "./sources.js";
import type { WorkingStatus } from "./status.js";

interface Dependencies {
  intake: Intake;
  self: Identity;
  client: SlackClient;
  delivery: Delivery;
  directory: Directory;
  remarks: Remarks;
  sources: Sources;
  status: WorkingStatus;
  greeting(): Greeting;
  log: Log;
}

type Body = ReceiverEvent["body"];

/** Hands Slack's payloads to the agent, and acknowledges each only once the agent has it. */
export class Reception {
  readonly #inFlight = new PQueue();
  readonly #closing = new AbortController();
  readonly #home: HomeTab;

  constructor(private readonly deps: Dependencies) {
    this.#home = new HomeTab(deps);
  }

  async receive(payload: ReceiverEvent): Promise<void> {
    if (this.#closing.signal.aborted) throw new Error("Errand is stopping");
    try {
      await this.#inFlight.add(() => this.#handle(payload));
    } catch (error) {
      this.deps.log.warn({ error: messageOf(error) }, "Left a Slack event unacknowledged");
      throw error;
    }
  }

  /** Refuses further payloads, and waits for the acknowledgements that are still to be sent. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#inFlight.onIdle();
  }

  async #handle({ body, ack }: ReceiverEvent): Promise<void> {
    const { intake, self, log } = this.deps;
    const event = await this.#translate(body);
    const deletion = deletionOf(body.event, self);
    const form =
      event?.type === "click" &&
      body.type === "block_actions" &&
      (await intake.formOf?.(event.controlId, event.person));
    if (deletion) await intake.retract?.(...deletion);
    if (event && !form) await intake.accept(event);
    await ack();
    if (form) return this.#openForm(form, event, body.trigger_id);
    await this.#respond(body, event)?.catch((error: unknown) =>
      log.warn(
        { type: body.event?.type ?? body.type, error: messageOf(error) },
        "Could not respond in Slack",
      ),
    );
  }

  async #translate(body: Body): Promise<PlatformEvent | undefined> {
    switch (body.type) {
      case "event_callback":
        return eventOf(body.event, this.deps.self, (user) => this.deps.directory.isPerson(user));
      case "block_actions":
        return clickOf(body as BlockAction);
      case "view_submission":
        return body.view.callback_id === ASK
          ? questionOf(body as ViewSubmitAction, this.deps)
          : submissionOf(body as ViewSubmitAction);
      default:
        return undefined;
    }
  }

  /** What the adapter itself does about a payload, once that is acknowledged. */
  #respond(body: Body, event: PlatformEvent | undefined): Promise<void> | undefined {
    // Slack leaves the status to the app, even where no process is working any more.
    if (event?.type === "stop") return this.deps.status.settle(event.address);
    if (event?.type === "click" && isOnHomeTab(event.address))
      return this.#home.follow(event, this.#closing.signal);
    if (body.type === "message_action" && body.callback_id === ASK)
      return openQuestion(body as MessageShortcut, this.deps);
    if (body.event?.type !== "app_home_opened") return undefined;
    const { tab, user, channel }: AppHomeOpenedEvent = body.event;
    if (tab === "home") return this.#home.show(user, channel);
    return tab === "messages" ? welcome(channel, this.deps) : undefined;
  }

  async #openForm(form: Form, click: ClickEvent, triggerId: string): Promise<void> {
    const { client, delivery, log } = this.deps;
    try {
      await client.views.open({ trigger_id: triggerId, view: modalFor(form, click) });
    } catch (error) {
      log.warn({ error: messageOf(error) }, "Could not open a Slack form");
      await delivery
        .whisper(click.address, click.person.id, "I could not open the form. Please press the button again.")
        .catch((failure: unknown) => log.warn({ error: messageOf(failure) }, "Could not tell the clicker"));
    }
  }
}
