description: A candidate on which the model gives up stays unruled.
only: scripted
model: [{call: escalate, args: {summary: "Who can say?"}}, {finish: {ruling: accepted, reason: It only names a cache entry.}}]
input: {example: bookshop}
expect:
  status: succeeded
  prompt: {contains: [Only shelf order, "10>     return hashlib.md5"]}
  output: {counts: {accepted: 3}, unruled: [{rule: S301}]}
