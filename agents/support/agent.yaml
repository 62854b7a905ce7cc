name: support
description: Answers customers, looks up their orders, refunds small amounts and asks a person about large ones.
conversation: true

settings:
  orders: null                # a CSV or JSON file, or `stripe`; until then, the file sent with the job
  refunds: null               # `stripe`, or a file that lists what to pay out; until then, refunds are drafts
  currency: USD               # of orders that name none
  columns: {}                 # headers that are not recognised, such as {date: Booked}
  approval_above: 50
  refund_policy: {statuses: [delivered, paid], within_days: 30}
  stripe_key: {env: STRIPE_API_KEY}
  stripe_url: null

input_schema:
  type: object
  properties:
    order_id: {type: [string, integer]}
    request: {enum: [refund, status]}
    amount: {type: number, exclusiveMinimum: 0}

output_schema:
  type: object
  required: [reply, refund]
  properties:
    reply: {type: string, description: What to tell the customer.}
    refund: {enum: [none, drafted, recorded, sent, requires_action], description: "The state that refund_order gave, or none."}
    sources: {type: array, items: {type: string}, description: The help articles that the reply rests on.}
    order_id: {type: string, description: "The order that the reply is about, if you know it."}
    asks_for: {type: string, description: "If the reply asks for something, what: order_id, item or reason."}

tools:
  - find_orders
  - get_order
  - name: refund_order
    # The tool checks the policy again as it writes. This rule holds drafts and approvals to it as well.
    deny_when: >-
      !calls.exists(c, c.tool == 'get_order' && c.ok
      && c.result.order_id == args.order_id && args.amount <= c.result.refundable)
    needs_approval: args.amount > settings.approval_above
    # A large refund cannot be slipped through as several small ones.
    quota: {max: 1, per: 365d, by: args.order_id, over: ask}
  - search_help
  - read_request
  # Decisions outlast the run, so they hold what the customer has said, and never a claim about a refund.
  - name: decide
    deny_when: "!args.key.matches('^(order_id|(item|reason)(:.{1,80})?)$')"

playbook:
  function: "playbook:handle"
  when: has(signal.data.order_id)

# The refund is reported as the calls show it, each source was really found, and nothing is asked for that
# is known of this order.
done_when: >-
  (calls.exists(c, c.tool == 'refund_order' && (c.ok || c.status == 'drafted'))
  ? calls.exists(c, c.tool == 'refund_order'
  && output.refund == (c.ok ? (c.result == null ? output.refund : c.result.state) : c.status))
  : output.refund == 'none')
  && (!has(output.sources) || output.sources.all(s,
  calls.exists(c, c.tool == 'search_help' && c.ok && c.result.exists(p, p.source == s))))
  && !(has(output.asks_for) && decisions.exists(d, d.ruling != 'unknown' && d.key == output.asks_for
  + (has(output.order_id) && output.asks_for in ['item', 'reason'] ? ':' + output.order_id : '')))

escalation:
  reply: Thank you. A colleague is looking at your request, and will get back to you.
limits: {model_calls: 15}
triggers:
  - event: ticket.created
