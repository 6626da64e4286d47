import { z } from "zod";
import { ApiError } from "./errors.js";

const text = (max: number) =>
  z
    .string()
    .max(max)
    .refine((value) => !/\p{Surrogate}/u.test(value), "holds half of a surrogate pair");
const label = (max: number) => text(max).min(1);
const snowflake = z.string().regex(/^\d{1,20}$/);
const distinct = (values: string[]) => new Set(values).size === values.length;

const button = z.object({
  type: z.literal(2),
  style: z.number().int().min(1).max(4),
  label: label(80),
  custom_id: label(100),
  disabled: z.boolean().optional(),
});

const select = z.object({
  type: z.literal(3),
  custom_id: label(100),
  placeholder: text(150).optional(),
  disabled: z.boolean().optional(),
  options: z
    .array(z.object({ label: label(100), value: label(100), default: z.boolean().optional() }))
    .min(1)
    .max(25)
    .refine((options) => distinct(options.map((option) => option.value)), "repeats a value"),
});

const row = z.object({
  type: z.literal(1),
  components: z
    .array(z.discriminatedUnion("type", [button, select]))
    .min(1)
    .max(5)
    .refine((items) => items.length === 1 || items.every((item) => item.type === 2), "crowds a select"),
});

export const messageBody = z.strictObject({
  content: text(2000).optional(),
  components: z
    .array(row)
    .max(5)
    .refine(
      (rows) => distinct(rows.flatMap((each) => each.components.map((item) => item.custom_id))),
      "repeats a custom_id",
    )
    .optional(),
  allowed_mentions: z
    .object({
      parse: z.array(z.enum(["users", "roles", "everyone"])).default([]),
      users: z.array(snowflake).max(100).refine(distinct).default([]),
      roles: z.array(snowflake).max(100).refine(distinct).default([]),
      replied_user: z.boolean().default(false),
    })
    .refine(
      (allowed) =>
        (["users", "roles"] as const).every((kind) => !allowed.parse.includes(kind) || !allowed[kind].length),
      "both parses and lists a kind",
    )
    .optional(),
  message_reference: z
    .object({ message_id: snowflake, fail_if_not_exists: z.boolean().default(true) })
    .optional(),
  nonce: text(25).optional(),
  enforce_nonce: z.boolean().optional(),
  flags: z.number().int().optional(),
});

const textInput = z
  .strictObject({
    type: z.literal(4),
    custom_id: label(100),
    style: z.literal([1, 2]),
    max_length: z.number().int().min(1).max(4000).default(4000),
    required: z.boolean().default(true),
    value: label(4000).optional(),
    placeholder: text(100).optional(),
  })
  .refine(({ value = "", max_length }) => value.length <= max_length, "has a value over its max_length");

const selectInput = select
  .omit({ disabled: true })
  .extend({ required: z.boolean().default(true), min_values: z.literal([0, 1]).default(1) })
  .strict()
  .refine(({ required, min_values }) => !required || min_values > 0, "is required, with a min_values of 0")
  .refine(({ options }) => options.filter((option) => option.default).length <= 1, "has several defaults");

const modal = z.object({
  custom_id: label(100),
  title: label(45),
  components: z
    .array(
      z.object({
        type: z.literal(18),
        label: label(45),
        description: label(100).optional(),
        component: z.discriminatedUnion("type", [textInput, selectInput]),
      }),
    )
    .min(1)
    .max(5)
    .refine((items) => distinct(items.map(({ component }) => component.custom_id)), "repeats a custom_id"),
});

export const callbackBody = z.discriminatedUnion("type", [
  z.object({ type: z.literal(4), data: messageBody }),
  z.object({ type: z.literal(5), data: z.strictObject({ flags: z.literal(64) }).optional() }),
  z.object({ type: z.literal(6) }),
  z.object({ type: z.literal(9), data: modal }),
]);

export const threadBody = z.object({
  name: label(100).refine((name) => name.trim() !== "", "is blank"),
  auto_archive_duration: z.literal([60, 1440, 4320, 10080]).optional(),
});

export const channelBody = z.object({ archived: z.boolean() });

export const dmBody = z.object({ recipient_id: snowflake });

export const historyQuery = z.object({
  limit: z.coerce.number().int().min(1).max(100).default(50),
  before: snowflake.optional(),
  after: snowflake.optional(),
});

export type Row = z.infer<typeof row>;
export type MessageBody = z.infer<typeof messageBody>;
export type Modal = z.infer<typeof modal>;

export function parse<T>(schema: z.ZodType<T>, body: unknown): T {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const issues = result.error.issues.map((issue) => `${issue.path.join(".")} ${issue.message}`);
  throw new ApiError("badBody", issues.join("; "));
}
