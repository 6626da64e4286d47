import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Intake } from "../../ports/adapter.js";
import type { Form } from "../../ports/content.js";
import type { Address, Person, Place, StopEvent } from "../../ports/events.js";
import type { Menu } from "./menu.js";

export const PLATFORM = "terminal";

/** The same on every run, so that a restart resumes the conversation. */
export const PLACE: Place = { platform: PLATFORM, workspace: "", channel: "terminal", direct: true };
const ADDRESS: Address = { platform: PLATFORM, channel: PLACE.channel };

const IDLE_POLL_MS = 15;

/** Turns what the person types into events. */
export class Dialogue {
  #openForm: (Form & { controlId: string }) | undefined;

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
    if (this.#openForm) return this.#submit(this.#openForm, line);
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
      this.#openForm = { ...form, controlId: meaning.id };
      this.tell(`${form.label} (an empty line cancels):`);
    } else {
      await this.intake.accept({ ...this.#event(), type: "click", controlId: meaning.id });
    }
  }

  /** Leaves the open form, or else stops the work in progress. False if there is neither. */
  async interrupt(): Promise<boolean> {
    if (this.#openForm) {
      await this.send("");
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

  async #submit({ controlId, maxLength }: Form & { controlId: string }, text: string): Promise<void> {
    if (text.length > maxLength) {
      this.tell(`That is ${text.length} characters; the most is ${maxLength}. Please shorten it:`);
      return;
    }
    this.#openForm = undefined;
    if (text === "") this.tell("Cancelled. The card still waits.");
    else await this.intake.accept({ ...this.#event(), type: "click", controlId, text });
  }

  #event(): Omit<StopEvent, "type" | "place"> {
    return { key: randomUUID(), at: Date.now(), person: this.person, address: ADDRESS };
  }
}
