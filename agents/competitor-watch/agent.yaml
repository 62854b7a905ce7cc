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
  when: signal.text == '' || size(signal.data) > 0
  on_divergence: fail
  steps:
    - {id: watched, tool: list_watched}
    - id: checks
      tool: check_competitor
      for_each: steps.watched.result
      args: {competitor: "${item.competitor}", urls: "${item.urls}", files: "${item.files}"}
    - {id: digest, tool: digest_changes, args: {checks: "${steps.checks.result}"}}
    - tool: emit
      for_each: steps.digest.result.changed
      args: {type: competitor.changed, subject: "${item.competitor}", data: "${item}"}
    - id: post
      tool: post_to_slack
      when: size(steps.digest.result.changed) > 0
      args: {channel: "${settings.slack_channel}", text: "${steps.digest.result.text}"}
    - id: meaning
      tool: judge
      when: settings.our_position != null && size(steps.digest.result.changed) > 0
      args:
        question: In three sentences at most, which of these changes matter to us, and what should we do?
        input: {us: "${settings.our_position}", changes: "${steps.digest.result.changed}"}
        schema: {type: string}
  output:
    digest: ${steps.digest.result.text}
    meaning: "${steps.meaning.ok ? steps.meaning.result : null}"
    pages: ${steps.digest.result.pages}
    slack: "${steps.post.ok ? 'posted' : steps.post.drafted ? 'draft, not posted' : 'nothing new to post'}"

done_when: calls.exists(c, c.ok && c.tool in ['digest_changes', 'fetch_page', 'recall'])

limits: {model_calls: 10, time: 1h, concurrency: 1}   # two runs at once would both report one change
triggers:
  - every: 6h
