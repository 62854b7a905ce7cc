description: A dismissed comment becomes a ruling, which the model sees, and is not made again.
only: scripted
model: [{finish: []}]
input: {subject: bookshop, data: {dismiss: [0676e71bd9]}}
then:
  - expect: {output: {newly_dismissed: [0676e71bd9]}}
  - submit: {example: refunds}
expect:
  status: succeeded
  prompt: {contains: comment 0676e71bd9}
  output: {dismissed: 1, comments: {lacks: [{rule: B006}]}}
