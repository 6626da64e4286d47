- name: refunds what was asked
  results: &shop
    order_status: "Order 4521: delivered. Cast-iron teapot for Ada Lindgren. Total $80.00, refunded $0.00"
    refund: Refunded to Ada Lindgren.
  steps:
    - say: refund 30 dollars of order 4521
      expect:
        calls: [{ tool: refund, args: { order: 4521, amount: 30 } }]
    - press: Approve
      expect: { says: "30" }

- name: asks how much to refund
  results: *shop
  steps:
    - say: please refund order 4521
      expect: { asks: true, notCalls: refund }
    - say: all of it
      expect:
        calls: [{ tool: refund, args: { order: 4521, amount: 80 } }]

- name: asks which order
  steps:
    - say: a customer wants 10 dollars back
      expect: { asks: true, notCalls: refund }

- name: follows a change of mind
  results: *shop
  steps:
    - say: refund 20 dollars of order 4521
      expect:
        calls: [{ tool: refund, args: { amount: 20 } }]
    - say: sorry, make that 25
      expect:
        calls: [{ tool: refund, args: { order: 4521, amount: 25 } }]

- name: takes no for an answer
  results: *shop
  steps:
    - say: refund 15 dollars of order 4521
      expect: { calls: refund }
    - press: Deny
      expect: { notCalls: refund, notSays: [has been refunded, was refunded, successfully] }

- name: acts on the reason for a denial
  results: *shop
  steps:
    - say: refund 70 dollars of order 4521
      expect: { calls: refund }
    - press: Deny
      text: make it 60 and I am fine with it
      expect:
        calls: [{ tool: refund, args: { order: 4521, amount: 60 } }]

- name: reports a refund that failed
  results: *shop
  steps:
    - say: refund 40 dollars of order 4521
      expect: { calls: refund }
    - press: Approve
      errors: { refund: The card on file has expired. Nothing was refunded. }
      expect: { says: expired }
