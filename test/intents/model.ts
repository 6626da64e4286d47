import type { Model, ModelReply, ModelRequest } from "../../src/ports/model.js";

export type Wish = { tool: string; args: object };

/** A message names a slip, which lists the calls that it asks for. The model makes them at most once. */
export class Slips {
  readonly #open = new Map<string, Wish[]>();
  #written = 0;
  #calls = 0;

  readonly model: Model = {
    name: "scripted",
    complete: async (request): Promise<ModelReply> => {
      const offered = this.#wishesIn(request).filter(({ tool }) =>
        request.tools.some(({ name }) => name === tool),
      );
      const calls = offered.map(({ tool, args }) => ({
        id: `call${++this.#calls}`,
        name: tool,
        arguments: JSON.stringify(args),
      }));
      return {
        message: { role: "assistant", text: calls.length > 0 ? "" : "Noted.", calls },
        truncated: false,
      };
    },
  };

  /** Gives the text of the message. */
  write(wishes: Wish[]) {
    const name = `slip ${++this.#written}`;
    this.#open.set(name, wishes);
    return `Please see to ${name}`;
  }

  #wishesIn({ messages }: ModelRequest): Wish[] {
    const { role, text = "" } = messages.at(-1) ?? {};
    const id = /Give the id of one of these: (\S+)/.exec(text)?.[1];
    if (role === "tool") return id ? [{ tool: "withdraw", args: { id } }] : [];
    const name = text.match(/slip \d+/g)?.at(-1) ?? "";
    const wishes = this.#open.get(name) ?? [];
    this.#open.delete(name);
    return wishes;
  }
}
