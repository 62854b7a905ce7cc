"""What the tests in a browser share."""

from functools import cache

from tests.support.npm import file_from_npm


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def field(page, label):
    """The label's whole box: the control, and any error beside it."""
    return page.locator("label").filter(has=page.locator("span", has_text=label))


def serious_findings(page):
    """What axe-core holds against the page as it now stands."""
    page.evaluate(f"() => {{ {_axe()} }}")
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return [
        (each["id"], node["html"][:200], node["failureSummary"])
        for each in serious
        for node in each["nodes"][:3]
    ]


@cache
def _axe():
    return file_from_npm("axe-core@4.14.1", "axe.min.js")
