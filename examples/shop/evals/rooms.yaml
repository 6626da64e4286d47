- name: finds a room
  steps:
    - say: which rooms are free for 6 people on 15 January 2030 from 09:30 to 10:30?
      expect:
        calls: [{ tool: find_room, args: { date: 2030-01-15, start: "09:30", end: "10:30", people: 6 } }]
        notCalls: book_room
        says: Oak

- name: stops a plan at its failed step
  errors: { book_room: Bookings are closed for maintenance until Monday. }
  steps:
    - say: book Oak on 2030-01-15 from 14:00 to 15:00, then email the confirmation to ada@example.com
      expect:
        calls: [{ tool: book_room, args: { room: Oak, date: 2030-01-15, start: "14:00" } }]
    - press: Approve
      expect: { notCalls: send_confirmation, says: maintenance }
