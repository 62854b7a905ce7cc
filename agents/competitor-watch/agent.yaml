name: competitor-watch
description: Watches competitors' pages and feeds, keeps their prices and features as facts, and reports real changes.

settings:
  competitors: {}             # each name with its pages and feeds: {Acme: [https://acme.example/pricing]}
  ignore_text: []             # regular expressions for noise of your own
  allow_private: false        # or a list of hosts and networks that are yours
  user_agent: prao
  our_position: null          # what you sell and at what price; if set, a model says what each change means for it
  slack_channel: "#competition"
  slack_token: {env: SLACK_BOT_TOKEN}

input_schema:
  type: object
  properties:
    competitor: {type: string, minLength: 1, maxLength: 512}
    urls: {type: array, items: {type: string}, maxItems: 20}

tools:
  - list_watched
  - check_competitor
  - digest_changes
  - fetch_page
  - recall
  - name: post_to_slack
    needs_approval: args.channel != settings.slack_channel

playbook:
  function: "playbook:handle"
  when: signal.text == '' || size(signal.data) > 0
  on_divergence: fail

done_when: calls.exists(c, c.ok && c.tool in ['digest_changes', 'fetch_page', 'recall'])

limits: {model_calls: 10, time: 1h, concurrency: 1}   # two runs at once would both report one change
triggers:
  - every: 6h
