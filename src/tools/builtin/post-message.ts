import { z } from "zod";
import { conversationIdOf, digest, LIMITS, nameAndId, quote, type Services } from "../../agent/index.js";
import { type Adapter, DeliveryError, type Parcel, type Workspace } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Address, Person, Place } from "../../ports/events.js";
import { pause } from "../../util/async.js";
import { clip } from "../../util/text.js";
import { mention } from "../../util/wording.js";
import { builtin, type Definition } from "../definitions.js";

const NOTE_WAIT_MS = 5000;
const NOTE_LENGTH = 4000;

type Note = Extract<Parameters<Services["post"]>[2], { type: "noted" }>;

export function postMessage(
  adapterAt: (place: Place) => Adapter | undefined,
  post: Services["post"],
): Definition {
  function reach(place: Place): { adapter: Adapter; workspace: Workspace } {
    const adapter = adapterAt(place);
    if (!adapter?.workspace) throw new RefusedError("There are no channels here.");
    return { adapter, workspace: adapter.workspace };
  }

  /** Whatever is typed next in a DM comes to the model, which must know what that answers. */
  async function noteInDm(workspace: Workspace, to: Address, note: Note): Promise<void> {
    const place = await workspace.placeAt?.(to);
    if (place?.direct) await post(conversationIdOf(place), note.key, note);
  }

  return builtin({
    name: "post_message",
    summary: "Post in another channel, or send someone a DM.",
    description: "Post to another #channel or a person's DM (<@id>).",
    schema: z.object({ to: z.string().trim().min(1).max(100), text: z.string().trim().min(1) }),
    effect: "write",
    isOffered: ({ place, requester }) => adapterAt(place)?.workspace !== undefined && !requester.app,
    // Nobody should be asked to approve a post that cannot be made.
    complete: async (args, { place, requester }) =>
      (await reach(place).workspace.destination(requester, place, args.to)) && args,
    async run({ to: target, text }, { place, requester, callId, exposure }, signal) {
      const { adapter, workspace } = reach(place);
      const to = await workspace.destination(requester, place, target);
      const parts = adapter.render({ kind: "text", markdown: `From ${mention(requester)}:\n\n${text}` });
      for (const [index, part] of parts.entries()) {
        await send(adapter, { to, key: `${digest([callId], 14)}.${index}`, part }, signal).catch(
          (error: unknown) => {
            // Once a part is out, "nothing was done" is no longer true.
            throw index === 0 && error instanceof DeliveryError
              ? new RefusedError(`It could not be posted: ${error.message}`)
              : error;
          },
        );
      }
      // The post is out, so nothing that befalls the note may make it look failed or unknown.
      const noted = noteInDm(workspace, to, {
        type: "noted",
        key: `posted:${callId}`,
        text: noteOf(requester, text),
        exposure,
      });
      const done = new AbortController();
      await Promise.race([noted.catch(() => {}), pause(NOTE_WAIT_MS, done.signal)]).finally(() =>
        done.abort(),
      );
      return { value: "Posted." };
    },
  });
}

function noteOf(sender: Person, text: string): string {
  return [
    quote(
      "note",
      `You passed this on here for ${nameAndId(sender)}. They see no answer unless it is posted to them.`,
    ),
    quote("overheard", clip(text, NOTE_LENGTH), { from: nameAndId(sender) }),
  ].join("\n");
}

async function send(adapter: Adapter, parcel: Parcel<unknown>, signal: AbortSignal): Promise<void> {
  for (;;) {
    try {
      await adapter.post(parcel);
      return;
    } catch (error) {
      const isShortWait =
        error instanceof DeliveryError &&
        error.code === "rate_limited" &&
        error.retryAfterMs <= LIMITS.shortWaitMs;
      if (!isShortWait || !(await pause(error.retryAfterMs, signal))) throw error;
    }
  }
}
