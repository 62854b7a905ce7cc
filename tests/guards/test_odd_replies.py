"""Whatever a model says costs it a replan at most: no step crashes, and the run stays readable."""

import pytest

from prao.run.chat import Reply, ToolRequest
from prao.testing import Call, Finish


def nested(depth):
    return "[" * depth + "]" * depth


REPLIES = {
    "half a character in its reasoning": Reply(text="\ud83d", requests=[ToolRequest(tool="echo")]),
    "half a character in its answer": Reply(text="\ud83d"),
    "half a character in its output": Reply(text='["\\ud83d"]'),
    "half a character in a tool's name": Reply(requests=[ToolRequest(tool="\ud83d")]),
    "half a character in broken arguments": Reply(requests=[ToolRequest(tool="echo", malformed="{\ud83d")]),
    "an output nested 220 deep": Reply(text=nested(220)),
    "an output nested 290 deep": Reply(text=nested(290)),
    "a wait past the end of the calendar": Call("wait", until="9999-12-31T23:59:59-23:00"),
    "a schema whose dialect is a list": Call("ask_human", question="?", schema={"$schema": []}),
    "a schema whose dialect is a number": Call("judge", question="?", schema={"$schema": 5}),
    "an amount beyond any float": Call("refund", order_id="1", cents=10**400),
    "a call id in other digits": Call("read_result", call="c٣"),
}


@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_an_odd_reply_is_survived(harness, reply):
    config = """
        output_schema: {type: array}
        tools: [echo, {name: refund, needs_approval: false, quota: {sum: args.cents, max: 500}}]
    """
    h = harness(config, model=[reply, Finish([])])
    run = h.wait(h.submit("shop").id)

    assert (run.status, run.output) == ("succeeded", []), run.failure
