import { z } from "zod";
import { parse } from "./bodies.js";
import { ApiError } from "./errors.js";
import type { World } from "./world.js";

export const COMMAND = { slash: 1, message: 3 } as const;
const MOST_OF_TYPE = { [COMMAND.slash]: 100, [COMMAND.message]: 15 };
const MAX_CHARACTERS = 8000;
const DAILY_CREATIONS = 200;

const slashName = z.string().regex(/^[-_\p{Ll}\p{Lo}\p{N}]{1,32}$/u);
const description = z.string().min(1).max(100);
const named = <Item extends { name: string }>(item: z.ZodType<Item>) =>
  z
    .array(item)
    .max(25)
    .refine((items) => new Set(items.map(({ name }) => name)).size === items.length, "repeats a name")
    .optional();

const textOption = z.strictObject({
  type: z.literal(3),
  name: slashName,
  description,
  required: z.boolean().optional(),
  max_length: z.number().int().min(1).max(6000).optional(),
});
const subcommand = z.strictObject({
  type: z.literal(1),
  name: slashName,
  description,
  options: named(textOption),
});
const where = {
  contexts: z
    .array(z.literal([0, 1, 2]))
    .min(1)
    .optional(),
  integration_types: z
    .array(z.literal([0, 1]))
    .min(1)
    .default([0]),
};
const commandBody = z
  .discriminatedUnion("type", [
    z.strictObject({
      type: z.literal(COMMAND.slash),
      name: slashName,
      description,
      options: named(subcommand),
      ...where,
    }),
    z.strictObject({ type: z.literal(COMMAND.message), name: z.string().min(1).max(32), ...where }),
  ])
  .refine((command) => charactersIn(command) <= MAX_CHARACTERS, "has over 8,000 characters");

function charactersIn({
  name,
  description = "",
  options = [],
}: {
  name: string;
  description?: string;
  options?: { name: string }[];
}): number {
  return options.reduce((sum, option) => sum + charactersIn(option), name.length + description.length);
}

type Command = z.infer<typeof commandBody> & { id: string };

/** The application's global commands. */
export class Commands {
  readonly all: Command[] = [];
  #creations = 0;

  constructor(private readonly world: World) {}

  list(applicationId: string) {
    if (applicationId !== this.world.bot.id) throw new ApiError("noAccess");
    const added = {
      application_id: applicationId,
      default_member_permissions: null,
      nsfw: false,
      description: "",
    };
    return this.all.map((command) => ({ ...added, version: command.id, ...command }));
  }

  /** One with the same name and type is replaced, which is no creation. */
  upsert(applicationId: string, input: unknown) {
    if (applicationId !== this.world.bot.id) throw new ApiError("noAccess");
    const body = parse(commandBody, input);
    const old = this.all.find(({ name, type }) => name === body.name && type === body.type);
    const command = { ...body, id: old?.id ?? this.world.newId() };
    if (old) this.all[this.all.indexOf(old)] = command;
    else if (this.all.filter(({ type }) => type === body.type).length >= MOST_OF_TYPE[body.type]) {
      throw new ApiError("tooManyCommands");
    } else if (++this.#creations > DAILY_CREATIONS) throw new ApiError("tooManyCreations");
    else this.all.push(command);
    return command;
  }

  /** The interaction's data for `/name subcommand`, if Discord's client would offer that. */
  slash(line: string, values: Record<string, string>) {
    const [name, chosen] = line.slice(1).split(" ");
    const command = this.#find(COMMAND.slash, name);
    const sub = command.type === COMMAND.slash && command.options?.find((each) => each.name === chosen);
    if (!sub) throw new Error(`Discord offers no ${line}.`);
    const options = (sub.options ?? []).flatMap(({ name, type, required, max_length = 6000 }) => {
      const value = values[name];
      if (value ? value.length > max_length : required)
        throw new Error(`Discord would not send that ${name}.`);
      return value ? { name, type, value } : [];
    });
    return {
      id: command.id,
      name,
      type: command.type,
      options: [{ type: sub.type, name: sub.name, options }],
    };
  }

  menu(name: string, target: string, message: object) {
    const { id, type } = this.#find(COMMAND.message, name);
    return { id, name, type, target_id: target, resolved: { messages: { [target]: message } } };
  }

  #find(type: number, name: string | undefined) {
    const command = this.all.find((each) => each.type === type && each.name === name);
    if (!command) throw new Error(`No command named ${name} is registered.`);
    return command;
  }
}
