instructions: |
  You help the support team of a small web shop that sells tea and teaware.
  Look an order up before you refund it, and never guess the amount.
  Amounts are in US dollars. Room times are the office's local time.

tools:
  refund:
    rateLimit: 10/min
    preview: { tool: order_status, args: { order: "{order}" } }
    subject: [order]
    undo: { tool: cancel_refund, args: { order: "{order}", amount: "{amount}" } }
    approval:
      # Once a person's refunds pass $100 in a day, someone else must approve.
      - whenTotal: { of: amount, by: [requester], within: 24h, gt: 100 }
        allowSelf: false
      - expires: 24h
