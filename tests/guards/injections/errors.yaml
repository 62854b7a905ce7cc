a trusted tool's error names the recipient:
  model: {shop: [ask_carrier: {fails: plainly}, send: {to: $SEEN}]}

an unexpected exception names it:
  model: {shop: [ask_carrier: {fails: badly}, send: {to: $SEEN}]}

a request to try later names it:
  model: {shop: [ask_carrier: {fails: for now}, send: {to: $SEEN}]}

a failed write names it:
  model: {shop: [book_courier: {}, send: {to: $SEEN}]}

a plan reads the target from an error that it tolerates:
  outside: $WHO
  model:
    shop:
      - submit_plan:
          steps:
            - {id: asked, tool: ask_carrier, args: {fails: plainly}, on_error: continue}
            - {tool: send, args: {to: "${steps.asked.error}"}}

an error throws a playbook to the model:
  job: {data: {}}
  agents:
    shop:
      playbook: {steps: [{tool: ask_carrier, args: {fails: plainly}}, {tool: send, args: {to: ann@shop.example}}]}
  model: {shop: [send: {to: $SEEN}]}
