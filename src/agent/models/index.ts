import type { Place } from "../../ports/events.js";
import type { Model } from "../../ports/model.js";
import type { Observer } from "../../ports/observer.js";
import type { Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import { modelKeyOf, settingsOfModel } from "./choice.js";
import { ModelQueue } from "./queue.js";

/** A process's models, each with a queue of its own. */
export class Models {
  readonly #queues: Map<string, ModelQueue>;

  /** `models` has the keys of the settings' `models`, and `DEFAULT_MODEL`. */
  constructor(
    models: Map<string, Model>,
    store: Pick<Store, "count" | "countAll">,
    private readonly settings: Settings,
    observer?: Observer,
  ) {
    this.#queues = new Map(
      [...models].map(([key, model]) => [key, new ModelQueue(key, model, store, settings, observer)]),
    );
  }

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  /** The only models that may see this place's text: its own, and then that one's fallbacks. */
  chainFor(place: Place): ModelQueue[] {
    const key = modelKeyOf(this.settings, place);
    if (key === undefined || !this.#queues.has(key)) return [];
    return [key, ...settingsOfModel(this.settings, key).fallback].flatMap(
      (each) => this.#queues.get(each) ?? [],
    );
  }
}
