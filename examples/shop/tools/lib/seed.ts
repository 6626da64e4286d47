/** In the last calendar month, unless that would be within 30 days: then the recent orders fill that month. */
const EARLIER = "min(date('now', 'start of month', '-1 month'), date('now', '-31 days'))";

/** Dates count back from the day on which the file is made, so a new shop always has recent sales. */
export const SEED = `
CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer TEXT NOT NULL, product TEXT NOT NULL,
  total_cents INTEGER NOT NULL, status TEXT NOT NULL, placed_on TEXT NOT NULL
);
CREATE TABLE refunds (
  id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders,
  cents INTEGER NOT NULL, reason TEXT, requester TEXT NOT NULL, made_on TEXT NOT NULL
);
CREATE TABLE tickets (
  id INTEGER PRIMARY KEY, title TEXT NOT NULL, priority TEXT NOT NULL,
  order_id INTEGER REFERENCES orders, requester TEXT NOT NULL
);
CREATE TABLE rooms (name TEXT PRIMARY KEY COLLATE NOCASE, seats INTEGER NOT NULL);
-- A booking with no day holds every day.
CREATE TABLE bookings (
  id INTEGER PRIMARY KEY, room TEXT NOT NULL REFERENCES rooms, day TEXT,
  starts TEXT NOT NULL, ends TEXT NOT NULL, holder TEXT NOT NULL
);
CREATE TABLE confirmations (
  id INTEGER PRIMARY KEY, booking_id INTEGER NOT NULL REFERENCES bookings,
  recipient TEXT NOT NULL, message TEXT NOT NULL
);
CREATE TABLE calls (id TEXT PRIMARY KEY, result TEXT NOT NULL);

INSERT INTO orders VALUES
  (4514, 'Lena Fischer', 'Electric kettle', 12900, 'delivered', ${EARLIER}),
  (4515, 'Omar Said', 'Sencha sampler', 2450, 'delivered', ${EARLIER}),
  (4516, 'Jo Brandt', 'Cast-iron teapot', 8000, 'delivered', ${EARLIER}),
  (4517, 'Ines Duarte', 'Cast-iron teapot', 8000, 'delivered', date('now', '-40 days')),
  (4518, 'Tom Okafor', 'Sencha sampler', 2450, 'delivered', date('now', '-21 days')),
  (4519, 'Mei Tanaka', 'Electric kettle', 12900, 'delivered', date('now', '-12 days')),
  (4520, 'Ravi Menon', 'Sencha sampler', 2450, 'cancelled', date('now', '-9 days')),
  (4521, 'Ada Lindgren', 'Cast-iron teapot', 8000, 'delivered', date('now', '-5 days')),
  (4522, 'Sam Whitlock', 'Electric kettle', 12900, 'shipped', date('now', '-2 days')),
  (4523, 'Noor Haddad', 'Sencha sampler', 2450, 'packing', date('now'));
INSERT INTO rooms VALUES ('Birch', 4), ('Cedar', 8), ('Oak', 16);
INSERT INTO bookings (room, starts, ends, holder) VALUES ('Cedar', '09:00', '10:00', 'the daily stand-up');
`;
