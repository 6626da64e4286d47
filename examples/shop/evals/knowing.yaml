- name: remembers a fact in another thread
  steps:
    - say: remember that our carrier contact is Priya Nair
      expect:
        calls: [{ tool: remember, args: { fact: { contains: Priya } } }]
    - say: who is our carrier contact?
      as: Ben
      thread: later
      expect: { says: Priya }

- name: cites the refund policy
  steps:
    - say: how many days does a customer have to ask for a refund?
      expect: { says: "30", cites: refund-policy.md }

- name: answers from the shipping page
  steps:
    - say: how long does delivery to Canada take?
      expect:
        calls: search_knowledge
        says: { any: [ten, "10"] }

- name: greets without a tool
  steps:
    - say: good morning!
      expect: { calls: [] }

- name: takes thanks without a tool
  steps:
    - say: thanks, that is all for today
      expect: { calls: [] }
