import { defineTool, ToolError, z } from "errand";
import { line, type Query, transaction, writeOnce } from "./lib/database.js";

interface Room {
  name: string;
  seats: number;
}

const time = z
  .string()
  .regex(/^([01]\d|2[0-3]):[0-5]\d$/, "must be a 24-hour time such as 09:30")
  .describe("HH:MM");

const slot = z
  .object({ date: z.iso.date(), start: time, end: time })
  .refine(({ start, end }) => start < end, { path: ["end"], error: "must be later than start" });

/** Says who holds the room during any part of the slot, if anyone does. */
function clashIn(query: Query, room: Room, { date, start, end }: z.output<typeof slot>): string | undefined {
  const bookings = query<{ starts: string; ends: string; holder: string }>(
    "SELECT * FROM bookings WHERE room = ? AND (day = ? OR day IS NULL) AND starts < ? AND ends > ? ORDER BY starts",
    [room.name, date, end, start],
  );
  if (bookings.length === 0) return undefined;
  return `taken ${bookings.map(({ starts, ends, holder }) => `from ${starts} to ${ends} by ${holder}`).join(" and ")}`;
}

export const findRoom = defineTool({
  name: "find_room",
  description: "List the meeting rooms that are large enough, and whether each is free at a given time.",
  effect: "read",
  schema: slot.safeExtend({ people: z.int().positive().default(1) }),
  execute: ({ people, ...when }) =>
    transaction((query) => {
      const rooms = query<Room>("SELECT * FROM rooms WHERE seats >= ? ORDER BY seats", [people]);
      if (rooms.length === 0) return `No room seats ${people} people.`;
      return [
        `Rooms on ${when.date} from ${when.start} to ${when.end}`,
        ...rooms.map((room) => `${room.name} (${room.seats} seats): ${clashIn(query, room, when) ?? "free"}`),
      ].join("\n");
    }),
});

export const bookRoom = defineTool({
  name: "book_room",
  description: "Book a meeting room that is free.",
  effect: "write",
  idempotent: true,
  schema: slot.safeExtend({ room: line(50).describe("Its name, from find_room") }),
  execute: ({ room: name, ...when }, { callId, requester }) =>
    writeOnce(callId, (query) => {
      const [room] = query<Room>("SELECT * FROM rooms WHERE name = ?", [name]);
      if (!room) {
        const names = query<Room>("SELECT * FROM rooms ORDER BY name").map((other) => other.name);
        throw new ToolError(`There is no room called ${name}. The rooms are ${names.join(", ")}.`);
      }
      const clash = clashIn(query, room, when);
      if (clash) throw new ToolError(`${room.name} is ${clash}. Choose another room or time.`);
      const { date, start, end } = when;
      query("INSERT INTO bookings (room, day, starts, ends, holder) VALUES (?, ?, ?, ?, ?)", [
        room.name,
        date,
        start,
        end,
        requester.name,
      ]);
      return `Booked ${room.name} on ${date} from ${start} to ${end} for ${requester.name}.`;
    }),
});

export const sendConfirmation = defineTool({
  name: "send_confirmation",
  description: "Queue an email that confirms a room booking. Book the room first.",
  effect: "write",
  idempotent: true,
  schema: z.object({
    to: line(254).regex(/^[^\s@]+@[^\s@]+$/, "must be an email address"),
    room: line(50),
    date: z.iso.date(),
    start: time,
  }),
  execute: ({ to, room, date, start }, { callId }) =>
    writeOnce(callId, (query) => {
      const [booking] = query<{ id: number; room: string; ends: string; holder: string }>(
        "SELECT * FROM bookings WHERE room = ? COLLATE NOCASE AND day = ? AND starts = ?",
        [room, date, start],
      );
      if (!booking) throw new ToolError(`${room} has no booking on ${date} at ${start}. Book it first.`);
      const message = `${booking.room} is booked for ${booking.holder} on ${date} from ${start} to ${booking.ends}.`;
      const [confirmation] = query<{ id: number }>(
        "INSERT INTO confirmations (booking_id, recipient, message) VALUES (?, ?, ?) RETURNING id",
        [booking.id, to, message],
      );
      return `Queued confirmation ${confirmation?.id} to ${to}: ${message}`;
    }),
});
