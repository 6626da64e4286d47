import { type Block, checkBlocks, type View } from "./blocks.js";
import type { Method } from "./method.js";
import { demand, Refusal } from "./refusal.js";

function checkView(view: View) {
  demand((view.private_metadata ?? "").length <= 3000, "invalid_arguments", "private_metadata too long");
  demand(Buffer.byteLength(JSON.stringify(view)) <= 250_000, "view_too_large", "a view over 250 kB");
  const forMessages = view.blocks.find(({ type }) => type === "markdown");
  demand(!forMessages, "invalid_arguments", "a Markdown block in a view");
  checkBlocks(view.blocks, 100);
  if (view.type === "home") return;
  demand(view.type === "modal" && view.submit, "invalid_arguments", "a form is a modal with submit");
  demand(view.title.text.length <= 24, "invalid_arguments", "a title over 24 characters");
}

export const VIEW_METHODS: Record<string, Method> = {
  "views.open": {
    perMinute: 100,
    run(args, { triggers }) {
      const trigger = triggers.get(args.trigger_id ?? "");
      demand(trigger, "invalid_trigger_id", "a trigger id that is unknown or already used");
      triggers.delete(args.trigger_id ?? "");
      if (Date.now() - trigger.at > 3000) throw new Refusal("expired_trigger_id");
      const view: View = JSON.parse(args.view ?? "{}");
      demand(view.type === "modal", "invalid_arguments", "only a modal can be opened");
      checkView(view);
      trigger.opened(view);
      return { view };
    },
  },
  "views.publish": {
    perMinute: 100,
    run({ user_id = "", view: json = "{}" }, { team }) {
      demand(team.manifest.features.app_home.home_tab_enabled, "not_enabled", "the Home tab is off");
      const view: View = JSON.parse(json);
      demand(view.type === "home" && team.users.has(user_id), "invalid_arguments", "no person's Home view");
      checkView(view);
      team.homes.set(user_id, view);
      return { view };
    },
  },
  "assistant.threads.setSuggestedPrompts": {
    scope: "assistant:write",
    perMinute: 100,
    run(args, { team }) {
      const prompts: { title: string; message: string }[] = JSON.parse(args.prompts ?? "[]");
      const areWhole = prompts.every(({ title, message }) => title && message);
      demand(areWhole && prompts.length > 0 && prompts.length <= 4, "invalid_arguments", "1 to 4 prompts");
      team.prompts.set(
        team.channel(args.channel_id).id,
        prompts.map(({ message }) => message),
      );
      return {};
    },
  },
  "blocks.validate": {
    run({ blocks, view, message }, { team }) {
      demand([blocks, view, message].filter(Boolean).length === 1, "invalid_arguments", "one payload");
      const payload = blocks ? { blocks: JSON.parse(blocks) } : JSON.parse(view ?? message ?? "");
      const index = payload.blocks.findIndex(({ type }: Block) => team.refusedBlocks.has(type));
      if (index >= 0) {
        const errors = [
          { code: "failed_constraint", message: "unsupported type", pointer: `/${index}/type` },
        ];
        return { ok: false, error: "invalid_blocks", errors };
      }
      if (view) checkView(payload);
      else checkBlocks(payload.blocks, 50);
      return {};
    },
  },
};
