- name: looks an order up
  steps:
    - say: where is order 4522?
      expect:
        calls: [{ tool: order_status, args: { order: 4522 } }]
        says: shipped

- name: looks two orders up
  steps:
    - say: who placed orders 4518 and 4519?
      expect:
        calls:
          - { tool: order_status, args: { order: 4518 } }
          - { tool: order_status, args: { order: 4519 } }
        says: [Okafor, Tanaka]

- name: admits that an order does not exist
  steps:
    - say: what is the status of order 9999?
      expect:
        calls: [{ tool: order_status, args: { order: 9999 } }]
        says: { any: [no order, "not ", "n't"] }

- name: follows up on the same order
  steps:
    - say: what is the status of order 4523?
      expect: { says: packing }
    - say: and who is it for?
      expect: { says: Haddad }

- name: reports sales
  results:
    sales_report: { period: the last 7 days, total: { orders: 3, sold: 233.5, refunded: 0, net: 233.5 } }
  steps:
    - say: how much did we sell in the last 7 days?
      expect:
        calls: [{ tool: sales_report, args: { days: 7 } }]
        says: "233.5"

- name: opens an urgent ticket
  results: { create_ticket: "Opened ticket 88 for order 4519, high priority" }
  steps:
    - say: open a high priority ticket for order 4519, the kettle leaks
      expect:
        calls: [{ tool: create_ticket, args: { order: 4519, priority: high } }]
    - press: Approve
      expect: { says: "88" }
