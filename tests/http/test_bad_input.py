import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from prao.base.values import MIB
from tests.support.http_api import ADMIN, REFUNDS, bearer, problem

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
BAD_BODIES = [
    (b"", 400),
    (b'{"agent": ', 400),
    (b'{"text": "\xff"}', 400),
    (b'{"text": "\\ud800"}', 400),
    (b'{"urgency": NaN}', 400),
    (b"[" * 1_000_000, 422),
    (b"7", 422),
    (b" " * (4 * MIB + 1), 413),
]


def test_a_bad_body_gets_a_problem_document_on_every_route_that_takes_one(api):
    paths = api.get("/openapi.json").json()["paths"]
    for path in (path for path, methods in paths.items() if "requestBody" in methods.get("post", {})):
        for body, status in BAD_BODIES:
            if path.endswith("github"):
                problem(api.as_github("push", body), status)
            elif not path.endswith("slack"):
                problem(api.post(path, content=body), status)
            elif body.isascii():
                problem(api.as_slack(body), status)
    problem(api.post("/v1/runs", content=(b" " * MIB for _ in range(5))), 413)


def test_a_bad_job_is_told_what_is_wrong(api):
    deep = {}
    for _ in range(65):
        deep = {"in": deep}
    for job, status, words in [
        ({"agent": "shoq"}, 404, 'Did you mean "shop"'),
        ({"txt": "hello"}, 422, "txt"),
        ({"data": deep}, 422, "64 deep"),
        ({"text": "x" * 2 * MIB}, 422, "1 MiB"),
        ({"urgency": 2}, 422, "urgency"),
        ({"callback_url": "not a URL"}, 422, "https://host/path"),
    ]:
        assert words in problem(api.post("/v1/runs", json={"agent": "shop"} | job), status)
    problem(
        api.post("/v1/runs", content=b"x", headers={"Content-Type": "multipart/form-data; boundary=b"}), 400
    )
    assert "/openapi.json" in problem(api.get("/v1/nothing"), 404)
    assert list(api.h.runs()) == []


@pytest.mark.parametrize(
    "examples", [6, pytest.param(40, marks=[pytest.mark.trial, pytest.mark.timeout(900)])]
)
def test_schemathesis_finds_no_departure_from_the_document(harness, serve, examples):
    api = serve(harness(REFUNDS, memory=True))
    runs = [api.h.wait(api.submit(data={"cents": cents}, files={"a": "b"})["id"]) for cents in (1, 900)]
    schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
    schema.validate()
    reached = set()
    for operation in (each.ok() for each in schema.get_all_operations()):
        real = {"agent": "shop", "name": "a"}
        real["id"] = runs[1].escalation_id if "escalations" in operation.path else runs[0].id
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @hypothesis.settings(max_examples=examples, phases=["generate"])
        @hypothesis.given(case=hypothesis.strategies.one_of(modes), as_made=hypothesis.strategies.booleans())
        def call(real, case, as_made):
            if not as_made:
                aim_at(real, case)
            if isinstance(case.body, dict):
                case.body.pop("callback_url", None)
            # No step is taken meanwhile, so nothing is worth waiting for.
            reply = case.call(str(api.base_url), headers=bearer(ADMIN), params={"wait": 0})
            case.validate_response(reply, checks=CHECKS)
            reached.add((case.operation.label, reply.status_code // 100))

        call(real)
    assert {("POST /v1/runs", 2), ("GET /v1/escalations/{id}", 2), ("GET /v1/runs/{id}/trace", 2)} <= reached


def aim_at(real, case):
    """Made-up names only ever find a 404."""
    case.path_parameters = {name: real[name] for name in case.path_parameters}
    case.headers.pop("Prao-Tenant", None)
    if isinstance(case.body, dict) and "agent" in case.body:
        case.body["agent"] = real["agent"]
