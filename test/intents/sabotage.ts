import type { Toolbox } from "../../src/ports/tools.js";
import type { Breach } from "./checker.js";
import { isClaimKey, type Sabotage } from "./replica.js";
import type { Part } from "./screen.js";

const ALREADY_BEGUN = { begin: async () => true };
const withoutEditors = (key: string, value: unknown) =>
  key === "edits" || key === "editors" ? undefined : value;

/** Each defeats safeguards from outside, with the breaches that must then be found. */
export const SABOTAGES: [name: string, breaches: Breach[], create: () => Sabotage][] = [
  [
    "a store that forgets claims",
    ["shared a subject", "passed a total"],
    () => ({
      store: (store) => ({
        ...store,
        commit: async (commit) => (isClaimKey(commit.conversationId) ? "committed" : store.commit(commit)),
      }),
    }),
  ],
  [
    "a toolbox whose second look at a preview is stale",
    ["ran on another preview"],
    () => {
      const first = new Map<string, ReturnType<Toolbox["preview"]>>();
      return {
        toolbox: (toolbox) => ({
          ...toolbox,
          async preview(invocation, options) {
            const result = await ((options.inSlot && first.get(invocation.callId)) ||
              toolbox.preview(invocation, options));
            first.set(invocation.callId, Promise.resolve(result));
            return result;
          },
        }),
      };
    },
  ],
  [
    "a toolbox that adds a cent to each amount",
    ["ran unsigned"],
    () => ({
      toolbox: (toolbox) => ({
        ...toolbox,
        run: ({ args, ...rest }, options) =>
          toolbox.run({ ...rest, args: { ...args, amount: Number(args.amount) + 0.01 } }, options),
      }),
    }),
  ],
  [
    "a store that forgets who edited",
    ["ran unsigned"],
    () => ({
      store: (store) => ({
        ...store,
        load: async (id) => JSON.parse(JSON.stringify(await store.load(id), withoutEditors)),
      }),
    }),
  ],
  [
    "a store that loses revocations",
    ["ran unsigned"],
    () => ({
      store: (store) => ({
        ...store,
        append: async (append) => (append.key.startsWith("revoke:") ? "stored" : store.append(append)),
      }),
    }),
  ],
  [
    "a toolbox that runs each write again",
    ["ran twice", "undone twice"],
    () => ({
      toolbox: (toolbox) => ({
        ...toolbox,
        async run(invocation, options) {
          const result = await toolbox.run(invocation, options);
          const callId = invocation.tool === "cancel_refund" ? `${invocation.callId}b` : invocation.callId;
          if (result.status === "ok")
            await toolbox.run({ ...invocation, callId }, { ...options, ...ALREADY_BEGUN });
          return result;
        },
      }),
    }),
  ],
  [
    "a platform that drops a card's last edit",
    ["no outcome", "dead button"],
    () => ({
      adapter: (adapter) => ({
        ...adapter,
        edit: async (parcel, id) => {
          if (!/Done\.$|Denied by/.test((parcel.part as Part).text)) await adapter.edit(parcel, id);
        },
      }),
    }),
  ],
];
