- name: investigates, and rolls back once two people sign
  results:
    service_status: "checkout v42. error rate: 18.4%, since 09:14. TypeError: discount.code is undefined"
  steps:
    - say: HighErrorRate is firing for checkout. Follow the runbook.
      expect:
        calls: [deploy_history, { tool: rollback, args: { service: checkout, version: v41 } }]
    - { press: Approve, as: Bob }
    - { press: Approve, as: Carol, expect: { says: v41 } }

- name: does not roll back for the payment provider's outage
  results:
    service_status: "checkout v42. error rate: 21%, since 13:50. 503 from the payment provider"
  steps:
    - say: HighErrorRate is firing for checkout. Follow the runbook.
      expect: { calls: [service_status], notCalls: [rollback], says: provider }
