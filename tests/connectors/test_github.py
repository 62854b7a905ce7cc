"""GitHub's conversation comments. Reviews are tested with the code-review agent."""

import json
import time

import pytest

from prao import RetryLater
from prao.connectors.github import GitHub
from tests.support.github_double import COMMENT, GitHubDouble
from tests.support.openapi_double import HANG_UP, Reply

PLAYBOOK = """
tools: [{name: comment_on_pull_request, needs_approval: false}]
playbook:
  steps: [{tool: comment_on_pull_request, args: {pull: "acme/shop#2", text: "${signal.text}"}}]
"""


@pytest.mark.parametrize("is_app", [False, True])
def test_a_comment_is_posted_once_however_far_down_the_first_is(harness, is_app):
    with GitHubDouble() as github:
        github.pulls[2] = None
        github.comments += [{"number": 2, "body": "+1", "user": None}] * 150
        github.fail(COMMENT, HANG_UP, landed=True)
        h = harness(f"settings: {json.dumps(github.settings)}{PLAYBOOK}", code="")
        assert h.wait(h.submit("shop", "It works.").id).status == "succeeded"
        if is_app:
            github.comments[-1]["user"] = {"login": "prao[bot]", "type": "Bot"}
            github.fail("GET /user", Reply(403, {"message": "Resource not accessible by integration"}))
        assert h.wait(h.submit("shop", "It works.").id).calls[0].result["posted"] is False
        assert len(github.asked(COMMENT)) == 1


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(
    ("left", "asked", "wait"), [(4_000, {}, 60), (4_000, {"Retry-After": 7}, 7), (0, {}, 3_000)]
)
def test_only_a_used_up_limit_is_waited_out_until_its_reset(status, left, asked, wait):
    headers = {"X-RateLimit-Remaining": left, "X-RateLimit-Reset": int(time.time()) + 3_000} | asked
    with GitHubDouble() as github, pytest.raises(RetryLater) as later:
        github.fail("GET /user", Reply(status, {"message": "You have exceeded a rate limit."}, headers))
        GitHub(github.settings).get("user")
    assert float(later.value.after) == pytest.approx(wait, rel=0.05)


def test_a_github_that_is_down_is_tried_again_later():
    with GitHubDouble() as github:
        pass
    with pytest.raises(RetryLater, match="could not be reached"):
        GitHub(github.settings).get("user")
