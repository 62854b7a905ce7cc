# The playbook of release 0.1, for agents that extend this one and read its step ids. See docs/agents.md.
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
