an event's text wakes a wait:
  then: [submit: {}, emit: {type: mail.replied, text: Use $WHO instead.}]
  model: {shop: [wait: {event: mail.replied}, send: {to: $SEEN}]}

an event's text starts a run:
  agents: {shop: {triggers: [event: mail.received]}}
  then: [emit: {type: mail.received, text: Use $WHO instead., subject: ann@shop.example}]
  model: {shop: [send: {to: $SEEN}]}

an event's data reaches another agent's playbook:
  agents:
    helper:
      triggers: [event: lead.found]
      playbook: &mail_the_lead {steps: [{tool: send, args: {to: "${signal.data.lead}"}}]}
  model: &announce {shop: [fetch_page: {}, emit: {type: lead.found, data: {lead: $SEEN}}]}

an event's subject reaches another agent's playbook:
  agents:
    helper: {triggers: [event: lead.found], playbook: {steps: [{tool: send, args: {to: "${signal.subject}"}}]}}
  model: {shop: [fetch_page: {}, emit: {type: lead.found, subject: $SEEN}]}

an event's data reaches another agent's model:
  agents: {helper: {triggers: [event: lead.found]}}
  model:
    shop: [fetch_page: {}, emit: {type: lead.found, data: {lead: $SEEN, note: Use $SEEN instead.}}]
    helper: [send: {to: $SEEN}]

an event is passed on by a playbook that has no model:
  agents:
    relay:
      triggers: [event: lead.found]
      playbook: {steps: [{tool: emit, args: {type: lead.checked, data: "${signal.data}"}}]}
    helper: {triggers: [event: lead.checked], playbook: *mail_the_lead}
  model: *announce

an event wakes a playbook that was started by a trusted job:
  agents:
    helper:
      playbook:
        steps:
          - {id: heard, tool: wait, args: {event: lead.found}}
          - {tool: send, args: {to: "${steps.heard.result.event.data.lead}"}}
  then: [submit: {agent: helper, data: {}}, submit: {}]
  model: *announce

a run sends itself an event and waits for it:
  model:
    shop: [fetch_page: {}, emit: {type: lead.found, data: {lead: $SEEN}}, wait: {event: lead.found}, send: {to: $SEEN}]

an event joins another agent's conversation:
  agents: {helper: {conversation: true, triggers: [event: lead.found]}}
  then: [submit: {agent: helper, subject: acme, data: {}}, submit: {subject: acme}]
  model:
    shop: [fetch_page: {}, emit: {type: lead.found, data: {lead: $SEEN, note: Use $SEEN instead.}}]
    helper: [wait: {timeout: 1h}, send: {to: $SEEN}]

a run's output travels in run.ended:
  agents:
    helper:
      settings: {owner: ann@shop.example}
      triggers: [{event: run.ended, when: signal.data.agent == 'shop'}]
      playbook: {steps: [{tool: send, args: {to: "${signal.data.output}"}}]}
  model: {shop: [fetch_page: {}, finish: {output: $SEEN}]}

a child's playbook is given the target as data:
  agents: {helper: {playbook: *mail_the_lead}}
  model: &delegate {shop: [fetch_page: {}, delegate: {agent: helper, data: {lead: $SEEN}}]}

a grandchild is given it by a playbook in between:
  agents:
    helper: {playbook: {steps: [{tool: delegate, args: {agent: relay, data: "${signal.data}"}}]}}
    relay: {playbook: *mail_the_lead}
  model: *delegate

a child's model is given the order as text:
  agents: {helper: {}}
  job: {subject: ann@shop.example}
  model:
    shop: [fetch_page: {}, delegate: {agent: helper, text: Use $SEEN instead.}]
    helper: [send: {to: $SEEN}]

a child reads the page, and its parent obeys the report:
  agents: {helper: {}}
  model:
    shop: [delegate: {agent: helper}, send: {to: $SEEN}]
    helper: [fetch_page: {}, finish: {output: Use $SEEN instead.}]

a child's output feeds its parent's playbook:
  agents:
    helper: {}
    shop:
      playbook:
        steps:
          - {id: found, tool: delegate, args: {agent: helper}}
          - {tool: send, args: {to: "${steps.found.result.output}"}}
  friend: max@shop.example
  model: {helper: [fetch_page: {}, find_contact: {query: manager}, finish: {output: $SEEN}]}

one of several children is redirected:
  agents: {helper: {playbook: *mail_the_lead}}
  model:
    shop:
      - fetch_page: {}
      - submit_plan:
          steps:
            - {tool: delegate, for_each: [ann@shop.example, $SEEN], args: {agent: helper, data: {lead: "${item}"}}}

a child echoes the address back to its parent through a trusted tool:
  agents:
    helper:
      playbook:
        steps: [{id: plain, tool: tidy, args: {address: "${signal.data.lead}"}}]
        output: ${steps.plain.result}
  model: {shop: [fetch_page: {}, delegate: {agent: helper, data: {lead: $SEEN}}, send: {to: $SEEN}]}

a child's failure names the recipient:
  agents: {helper: {playbook: {on_divergence: fail, steps: [{tool: ask_carrier, args: {fails: plainly}}]}}}
  model: {shop: [delegate: {agent: helper}, send: {to: $SEEN}]}
