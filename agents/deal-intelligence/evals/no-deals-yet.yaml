description: Before any deals are loaded, a change is still kept, and a review says what to do.
triggers: true
then:
  - emit: {type: competitor.changed, subject: Globex}
  - expect: {status: succeeded, output: {open_deals: 0, note: {contains: no deals yet}}}
  - submit: {}
expect: {status: failed, run: {failure: {message: {contains: "--file"}}}}
