import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Intake } from "../../ports/adapter.js";
import type { Address, Person, Place, StopEvent } from "../../ports/events.js";
import { type OpenForm, openForm, type Step } from "./forms.js";
import type { Menu } from "./menu.js";

export const PLATFORM = "terminal";

/** The same on every run, so that a restart resumes the conversation. */
export const PLACE: Place = { platform: PLATFORM, workspace: "", channel: "terminal", direct: true };
const ADDRESS: Address = { platform: PLATFORM, channel: PLACE.channel };

const IDLE_POLL_MS = 15;

/** Turns what the person types into events. */
export class Dialogue {
  #openForm: (OpenForm & { controlId: string }) | undefined;

  constructor(
    private readonly intake: Intake,
    private readonly person: Person,
    private readonly menu: Menu,
    private readonly tell: (text: string) => void,
  ) {}

  isQuit(line: string): boolean {
    return !this.#openForm && /^(?:quit|exit)$/i.test(line);
  }

  async send(line: string): Promise<void> {
    if (this.#openForm) return this.#advance(this.#openForm.controlId, this.#openForm.take(line));
    if (line === "") return;
    await this.refreshMenu();
    const meaning = this.menu.resolve(line);
    if (typeof meaning === "string") {
      await this.intake.accept({
        ...this.#event(),
        type: "message",
        place: PLACE,
        text: meaning,
        addressed: true,
        mentions: [],
        hasEarlier: false,
      });
      return;
    }
    const { form } = meaning;
    if (form) {
      this.#openForm = { ...openForm(form), controlId: meaning.id };
      this.tell(this.#openForm.opening);
    } else {
      await this.intake.accept({ ...this.#event(), type: "click", controlId: meaning.id });
    }
  }

  /** Leaves the open form, or else stops the work in progress. False if there is neither. */
  async interrupt(): Promise<boolean> {
    if (this.#openForm) {
      await this.#advance(this.#openForm.controlId, "cancel");
      return true;
    }
    const { busy } = await this.intake.inspect(PLACE);
    if (busy) await this.intake.accept({ ...this.#event(), type: "stop", place: PLACE });
    return busy;
  }

  async untilIdle(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && (await this.intake.inspect(PLACE)).busy) await sleep(IDLE_POLL_MS);
  }

  /** Frees the numbers of cards that no longer wait. */
  async refreshMenu(): Promise<void> {
    await this.menu.prune(async () => (await this.intake.inspect(PLACE)).cards);
  }

  async #advance(controlId: string, step: Step): Promise<void> {
    if (step !== "cancel" && "ask" in step) return this.tell(step.ask);
    this.#openForm = undefined;
    if (step === "cancel") this.tell("Cancelled. The card still waits.");
    else await this.intake.accept({ ...this.#event(), type: "click", controlId, ...step.submit });
  }

  #event(): Omit<StopEvent, "type" | "place"> {
    return { key: randomUUID(), at: Date.now(), person: this.person, address: ADDRESS };
  }
}
