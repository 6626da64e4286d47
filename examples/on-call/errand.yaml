instructions: |
  You help the on-call engineers of a web shop. Find an alert's runbook and follow it.
  Say what you checked and what you saw before you propose a change.
guard: true

webhooks:
  alertmanager:
    secret: "${ALERTMANAGER_SECRET}"
    channel: C012AB3CD # Put your channel's id here.
    instructions: Follow the runbook. If it calls for a rollback, propose one.

# The files in cluster/ stand in for a cluster. The README has commands for a real one.
tools:
  service_status:
    description: Show a service's live version, error rate and latest errors.
    parameters:
      service: &service { enum: [checkout] }
    command: cat cluster/{service}/live.txt
    effect: read

  deploy_history:
    description: List a service's latest deploys, newest first.
    parameters:
      service: *service
    command: cat cluster/{service}/history.txt
    effect: read

  rollback:
    description: Put an earlier version of a service live.
    parameters:
      service: *service
      version: { pattern: 'v\d+', description: "From the deploy history, such as v7" }
    command: cp cluster/{service}/{version}.txt cluster/{service}/live.txt
    title: Roll {service} back to {version}
    preview: { tool: deploy_history, args: { service: "{service}" } }
    subject: [service]
    approval: { quorum: 2, allowSelf: false, expires: 1h }
