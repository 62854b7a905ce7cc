description: Text that the settings ignore is no change, and a model says what the rest means for us.
settings: {ignore_text: ['\d+-day trial'], our_position: Our Team plan costs $35 an agent.}
model: [{finish: They now undercut our Team plan.}]
input: {example: price-change}
expect:
  output: {digest: {contains: $29, lacks: trial}, meaning: They now undercut our Team plan.}
  prompt: {contains: [$35 an agent, $29 per agent/month]}
