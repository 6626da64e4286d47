import { isDeepStrictEqual } from "node:util";
import type { HomeView } from "@slack/types";
import type { WebClient } from "@slack/web-api";
import type { Intake } from "../../ports/adapter.js";
import type { Address, ClickEvent } from "../../ports/events.js";
import type { Home } from "../../ports/home.js";
import { pause } from "../../util/async.js";
import type { Directory } from "./directory.js";
import { placeOf } from "./events.js";
import { homeView } from "./home-view.js";
import type { Identity } from "./identity.js";
import { PLATFORM } from "./ids.js";
import type { Sources } from "./sources.js";

/**
 * A click is only stored when it is acknowledged, and any replica may then act on it. The first wait
 * outlasts a double click, since the next card's button moves to where the pressed one was.
 */
const LOOKS_AFTER_CLICK_MS = [800, 500, 1500, 5000];

interface Dependencies {
  intake: Intake;
  self: Identity;
  client: WebClient;
  directory: Directory;
  sources: Sources;
}

/** Each person's Home tab. */
export class HomeTab {
  constructor(private readonly deps: Dependencies) {}

  async show(user: string, dm: string): Promise<void> {
    const home = await (await this.#readerFor(user, dm))();
    if (home) await this.#publish(user, this.#viewOf(home, dm));
  }

  /** Keeps the tab up to date until the card that was clicked has left it. */
  async follow({ person, address, controlId }: ClickEvent, signal: AbortSignal): Promise<void> {
    const read = await this.#readerFor(person.id, address.channel);
    let shown: HomeView | undefined;
    for (const waitMs of LOOKS_AFTER_CLICK_MS) {
      const home = (await pause(waitMs, signal)) && (await read());
      if (!home) return;
      const view = this.#viewOf(home, address.channel);
      if (!isDeepStrictEqual(view, shown)) await this.#publish(person.id, view);
      shown = view;
      const controls = home.cards.flatMap(({ card }) => [...card.choices, ...card.controls]);
      if (!controls.some(({ id }) => id === controlId)) return;
    }
  }

  async #readerFor(user: string, dm: string): Promise<() => Promise<Home | undefined>> {
    const { intake, self, directory, sources } = this.deps;
    const person = await directory.identify(user);
    const visitor = { person, place: placeOf(dm, "", self), address: { platform: PLATFORM, channel: dm } };
    const answers = new Map([[dm, Promise.resolve(true)]]);
    const canRead = ({ channel }: Address): Promise<boolean> => {
      const answer = answers.get(channel) ?? sources.canRead(person, channel).catch(() => false);
      answers.set(channel, answer);
      return answer;
    };
    return async () => intake.home?.(visitor, canRead);
  }

  #viewOf(home: Home, dm: string): HomeView {
    return homeView(home, dm, this.deps.self, (id) => this.deps.directory.groupName(id));
  }

  async #publish(user: string, view: HomeView): Promise<void> {
    await this.deps.client.views.publish({ user_id: user, view });
  }
}
