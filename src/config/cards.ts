import { z } from "zod";
import { isObject } from "../ports/json.js";
import { DEFAULT_UNDO_MS } from "../ports/settings.js";
import { argumentPath } from "./conditions.js";
import { duration } from "./durations.js";
import { list, mustBe, nonBlank, refuse, scalar, section } from "./fields.js";

const linkKeys = {
  tool: scalar("one tool's name", (typed) => (/^[\w-]+$/.test(typed) ? typed : undefined)),
  args: z
    .unknown()
    .transform((value, context) =>
      isObject(value) ? value : refuse(context, mustBe('a section such as {id: "{order}"}', value)),
    )
    .default({}),
};

/** The keys of `tools.NAME` that shape its cards. */
export const cardKeys = {
  title: nonBlank('a headline in quotes, such as "Refund {amount} of order {order}"').optional(),
  preview: section(linkKeys).optional(),
  subject: list(argumentPath).optional(),
  undo: section({ ...linkKeys, within: duration.default(DEFAULT_UNDO_MS) })
    .transform(({ within, ...call }) => ({ ...call, withinMs: within }))
    .optional(),
};
