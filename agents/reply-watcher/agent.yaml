name: reply-watcher
description: Watches sales mailboxes, settles bounces and auto-replies by rule, sorts the replies and scores deliverability.

settings:
  mailboxes: []               # each {address, host}; the README lists the other keys
  imap_password: {env: IMAP_PASSWORD}       # for mailboxes that have no `password` of their own
  imap_oauth: null            # in its place: {token_url, client_id, client_secret, scope}
  look_back: 14d              # older mail is never read
  campaigns: {}               # by name, such as {spring: {region: EMEA}}
  hubspot_token: {env: HUBSPOT_TOKEN}       # until then, the local CRM

input_schema:
  type: object
  properties:
    ask: {type: boolean, description: "With no model, false leaves replies unclassified and asks nobody."}
    report: {type: boolean, description: Also score deliverability.}
    skip: {type: integer, minimum: 0, description: How many messages of the files to pass over.}

tools: [read_mail, recall_replies, file_replies, push_to_crm, report_deliverability]

playbook:
  function: "playbook:handle"
  on_divergence: fail

done_when: >-
  calls.exists(c, c.tool == 'read_mail' && c.ok && size(c.result.messages) == size(output.messages))

memory: {scope: agent, share: [sales], replay: "off"}

# One run works at a time, so two polls never read the same message. One that waits for a person holds no turn.
limits: {concurrency: 1, model_calls: 1100, tool_calls: 3100, tokens: 5000000, time: 3h, on_limit: escalate}
triggers:
  - {every: 3m, overlap: allow}
  - {cron: "0 7 * * 1-5", data: {report: true}, overlap: allow}
