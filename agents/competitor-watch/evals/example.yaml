description: Between two saved pages it finds the price, the features and the trial, and none of the noise.
input: {example: price-change}
expect:
  status: succeeded
  escalations: []
  calls:
    - tool: emit
      args:
        type: competitor.changed
        subject: Example Desk
        data:
          changes:
            - {what: price of Team, before: $39 per agent/month, after: $29 per agent/month}
            - {before: 10 inboxes, after: 25 inboxes}
            - {before: null, after: Single sign-on}
            - {before: Phone support, after: null}
            - {after: Every plan starts with a 30-day trial.}
    - {tool: post_to_slack, status: drafted}
  files: {digest.txt: {contains: price of Team}}
