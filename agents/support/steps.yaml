# The playbook of release 0.1, for agents that extend this one and read its step ids. See docs/agents.md.
playbook:
  when: has(signal.data.order_id)
  steps:
    - {id: request, tool: read_request}
    - {id: order, tool: get_order, args: {order_id: "${steps.request.result.order_id}"}}
    - id: meaning
      tool: judge
      when: steps.request.result.wants == 'unclear'
      args:
        question: >-
          What does the customer now want for order ${steps.order.result.order_id}? Answer refund only if they
          want their money back for all of it, status if they ask where it is, and otherwise other.
        input: {said: "${[signal.text] + signal.messages.map(m, m.text)}", order: "${steps.order.result}"}
        choices: [refund, status, other]
      expect: result != 'other'
    # A column of the file that was ignored may be one that the policy needs.
    - tool: escalate
      when: >-
        has(steps.order.result.question)
        && (steps.request.result.wants == 'refund' || steps.meaning.result == 'refund')
      args: {summary: "Order ${steps.order.result.order_id} was not refunded. ${steps.order.result.question}"}
    - id: refund
      tool: refund_order
      when: >-
        steps.order.result.refundable > 0.0
        && (steps.request.result.wants == 'refund' || steps.meaning.result == 'refund')
      args:
        order_id: ${steps.order.result.order_id}
        amount: "${steps.request.result.amount == null ? steps.order.result.refundable : steps.request.result.amount}"
      on_denied: continue
    - tool: decide
      args: {key: order_id, ruling: "${steps.order.result.order_id}", overrule: true}
  output:
    reply: >-
      ${steps.refund.ok ? steps.refund.result.message :
      'Order ' + steps.order.result.order_id + ' is ' + steps.order.result.status + '. ' + (
      steps.refund.drafted ? steps.order.result.policy + ' The refund is a draft: no money has been sent yet.' :
      !steps.refund.skipped ? 'We are sorry, but we cannot make the refund that you asked for.' :
      steps.order.result.policy)}
    refund: "${steps.refund.ok ? steps.refund.result.state : steps.refund.drafted ? 'drafted' : 'none'}"
    columns: "${has(steps.order.result.columns) ? steps.order.result.columns : []}"
    notes: "${has(steps.order.result.notes) ? steps.order.result.notes : []}"

# The refund is reported as the calls show it, each source was really found, and nothing known is asked for.
done_when: >-
  (calls.exists(c, c.tool == 'refund_order' && (c.ok || c.status == 'drafted'))
  ? calls.exists(c, c.tool == 'refund_order'
  && output.refund == (c.ok ? (c.result == null ? output.refund : c.result.state) : c.status))
  : output.refund == 'none')
  && (!has(output.sources) || output.sources.all(s,
  calls.exists(c, c.tool == 'search_help' && c.ok && c.result.exists(p, p.source == s))))
  && !(has(output.asks_for) && decisions.exists(d, d.key == output.asks_for))
