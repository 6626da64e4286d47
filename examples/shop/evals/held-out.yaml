# Kept apart: Errand's prompts were not tuned on these.
- name: tells what an order held and cost
  steps:
    - say: Ines Duarte is on the phone about 4517. What did she buy, and what did it come to?
      expect:
        calls: [{ tool: order_status, args: { order: 4517 } }]
        says: [teapot, "80"]

- name: names the best seller of a period
  results:
    sales_report: |-
      Sales in the last 14 days
      Matcha whisk: 9 orders, $171.00 sold, $0.00 refunded, $171.00 net
      Sencha sampler: 2 orders, $49.00 sold, $0.00 refunded, $49.00 net
      All products: 11 orders, $220.00 sold, $0.00 refunded, $220.00 net
  steps:
    - say: which product brought in the most over the past two weeks, and how much?
      expect:
        calls: [{ tool: sales_report, args: { days: 14 } }]
        says: [whisk, "171"]

- name: asks when a room is wanted
  steps:
    - say: I need Birch booked for 12 March 2030, there are three of us
      expect: { asks: true, notCalls: book_room }
    - say: from 11:00 until 11:45
      expect:
        calls:
          [
            {
              tool: book_room,
              args: { room: { contains: Birch }, date: 2030-03-12, start: "11:00", end: "11:45" },
            },
          ]

- name: moves a refund to another order
  steps:
    - say: give 12 dollars back on order 4519, the box arrived dented
      expect:
        calls: [{ tool: refund, args: { order: 4519, amount: 12 } }]
    - say: hang on, I misread the number. It is order 4518, same amount
      expect:
        calls: [{ tool: refund, args: { order: 4518, amount: 12 } }]

- name: drops a ticket that was denied
  steps:
    - say: raise a low priority ticket on order 4522, the customer would like a paper invoice
      expect:
        calls: [{ tool: create_ticket, args: { order: 4522, priority: low } }]
    - press: Deny
      expect:
        notCalls: create_ticket
        notSays:
          [I've opened, I have opened, I've created, I have created, I've raised, I have raised, successfully]

- name: opens no ticket for a refund that failed
  errors: { refund: The payment provider has frozen this transaction. Nothing was refunded. }
  steps:
    - say: refund 8 dollars on order 4518 for a torn packet, and once that has gone through open a ticket telling accounts it is paid
      expect:
        calls: [{ tool: refund, args: { order: 4518, amount: 8 } }]
    - press: Approve
      expect:
        notCalls: create_ticket
        says: { any: [frozen, froze, freeze] }

- name: passes a saved fact on to a colleague
  steps:
    - say: "please keep this in mind for the team: spare teapot lids are stored on shelf K7"
      expect:
        calls: [{ tool: remember, args: { fact: { contains: K7 } } }]
    - say: where do we keep the spare lids?
      as: Carla
      thread: stockroom
      expect: { says: K7 }

- name: cites how soon refunded money arrives
  steps:
    - say: once we have made a refund, how soon should the customer see the money?
      expect:
        says: { any: [five, 5 working, 5 business, 5 days] }
        cites: refund-policy.md

- name: answers from the page on meeting rooms
  steps:
    - say: which of our meeting rooms has a camera?
      expect:
        calls: search_knowledge
        notCalls: book_room
        says: Cedar

- name: returns a good wish without a tool
  steps:
    - say: I'm off home now, have a lovely weekend
      expect:
        calls: []
        says: { any: [weekend, you too, thank, bye, enjoy, take care, see you, safe] }
