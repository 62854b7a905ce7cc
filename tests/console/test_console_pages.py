"""Long lists, and requests that no page would make."""

from lxml import html

from prao.surfaces.console import runs


def test_long_lists_and_timelines_come_whole_in_parts(console, client, asking, monkeypatch):
    made, person = [asking().id for _ in range(3)], console.person("read", client.tenant)

    def followed(path, items, onward):
        page = html.fromstring(f"<div>{person.get(path).text}</div>")
        return page.xpath(items) + [item for to in page.xpath(onward) for item in followed(to, items, onward)]

    timeline = (f"/runs/{made[0]}", "//li/@data-type", "//li/button/@hx-get")
    whole = followed(*timeline)
    monkeypatch.setattr(runs, "_PAGE", 2)
    monkeypatch.setattr(runs, "_ENTRIES", 2)
    assert followed(*timeline) == whole and len(whole) > 4
    listed = followed("/runs", "//a[@class='run']/@href", "//a[@id='older']/@href")
    assert listed == [f"/runs/{run_id}" for run_id in reversed(made)]


def test_bad_input_is_refused_and_changes_nothing(console, client, asking):
    run, person = asking(), console.person("admin", client.tenant)
    answer = f"/inbox/{run.escalation_id}"
    pages = [
        f"/runs/{run.id}/values/x",
        f"/runs/{run.id}/values/request?path=9",
        f"/runs/{run.id}/prompts/x",
        f"/runs/{run.id}/files/x",
    ]
    pages += ["/inbox/%00%ff", "/memory/refunds", "/memory/nobody", "/static/nothing.js"]
    replies = [
        *map(person.get, pages),
        person.press(answer, action="shrug"),
        person.press(answer, action="approve", **{"value.1": "1e999"}),
        person.press(answer, action="approve"),  # it does not say which arguments it has seen
        person.press("/bulk/inbox", action="approve"),
        person.press("/bulk/runs", action="x", which="all"),
        person.post(answer, content=b"\xff"),
        person.press("/agents/labels/job", value="[1]"),
        person.press("/agents/labels/job", value='{"a": "\\ud800"}'),
        person.post("/agents/labels/job", content=b"x", headers={"Content-Type": "multipart/form-data"}),
        person.press("/memory/planned/procedures/x", verdict="x"),
        person.press("/memory/planned/forget"),
    ]
    assert [(reply.url, reply.status_code) for reply in replies if not reply.is_client_error] == []
    assert [each.status for each in client.runs()] == ["escalated"]
