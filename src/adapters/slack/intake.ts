import type { BlockAction, ReceiverEvent, ViewSubmitAction } from "@slack/bolt";
import type { WebClient } from "@slack/web-api";
import PQueue from "p-queue";
import type { Intake } from "../../ports/adapter.js";
import type { Form } from "../../ports/content.js";
import { messageOf } from "../../ports/errors.js";
import type { ClickEvent, PlatformEvent } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { clickOf } from "./clicks.js";
import type { Delivery } from "./delivery.js";
import { eventOf } from "./events.js";
import { modalFor, submissionOf } from "./forms.js";
import type { Identity } from "./identity.js";
import type { WorkingStatus } from "./status.js";

interface Dependencies {
  intake: Intake;
  self: Identity;
  client: WebClient;
  delivery: Delivery;
  status: WorkingStatus;
  log: Log;
}

/** Hands Slack's payloads to the agent, and acknowledges each only once the agent has it. */
export class Reception {
  readonly #inFlight = new PQueue();
  #closed = false;

  constructor(private readonly deps: Dependencies) {}

  async receive(payload: ReceiverEvent): Promise<void> {
    if (this.#closed) throw new Error("Errand is stopping");
    try {
      await this.#inFlight.add(() => this.#handle(payload));
    } catch (error) {
      this.deps.log.warn({ error: messageOf(error) }, "Left a Slack event unacknowledged");
      throw error;
    }
  }

  /** Refuses further payloads, and waits for the acknowledgements that are still to be sent. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#inFlight.onIdle();
  }

  async #handle({ body, ack }: ReceiverEvent): Promise<void> {
    const event = this.#translate(body);
    const form =
      event?.type === "click" &&
      body.type === "block_actions" &&
      (await this.deps.intake.formOf?.(event.controlId, event.person));
    if (event && !form) await this.deps.intake.accept(event);
    await ack();
    if (form) await this.#openForm(form, event, body.trigger_id);
    // Slack leaves the status to the app, even where no process is working any more.
    if (event?.type === "stop") await this.deps.status.settle(event.address);
  }

  #translate(body: ReceiverEvent["body"]): PlatformEvent | undefined {
    switch (body.type) {
      case "event_callback":
        return eventOf(body.event, this.deps.self);
      case "block_actions":
        return clickOf(body as BlockAction);
      case "view_submission":
        return submissionOf(body as ViewSubmitAction);
      default:
        return undefined;
    }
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
