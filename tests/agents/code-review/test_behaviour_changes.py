from difflib import unified_diff

import pytest
from tests.support.built_in.code_review.behaviour import Additions, changed_behaviour
from tests.support.built_in.code_review.snapshots import snapshots

from prao.connectors.diffs import parse_patch

BEFORE = '''class Till:
    """It takes money."""

    rate = 1
    floor = 2

    def pay(self, cents, notify=True):
        if cents < 0:
            return 0
        try:
            send(cents)
        except OSError:
            log(cents)
        return cents

    def _count(self, coins):
        if not coins:
            return 0
        return len(coins)

    def close(self):
        return None
'''


@pytest.mark.parametrize("whole", [True, False], ids=["whole", "hunks only"])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("cents, notify=True", "cents, tip, notify=True", [("signature", 7)]),
        ("notify=True", "notify=False", [("signature", 7)]),
        ("notify=True", "notify=True, tip=0", []),
        ("self, coins", "self, coins, notes", []),
        ("        if cents < 0:\n            return 0\n", "", [("removed-branch", 8)]),
        ("cents < 0", "cents <= 0", []),
        ("except OSError:", "finally:", [("removed-branch", 12)]),
        ("\n    def close(self):\n        return None\n", "", [("removed-name", 21)]),
        (BEFORE[BEFORE.index("    def _count") : BEFORE.index("    def close")], "", []),
        ("    rate = 1\n", "", []),
    ],
)
def test_only_a_change_in_behaviour_is_remarked_on(old, new, expected, whole):
    after = BEFORE.replace(old, new)
    patch = "".join(unified_diff(BEFORE.splitlines(True), after.splitlines(True), "a/t.py", "b/t.py"))
    [file] = parse_patch(patch.encode(), "t.patch")
    code = snapshots(file, after.encode() if whole else None)
    assert not whole or "\n".join(code.before) == BEFORE
    assert [(each.rule, each.line) for each in changed_behaviour(file, code, Additions([file]))] == expected
