"""Reading the results of any scanner that writes SARIF 2.1."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from prao import ToolError
from prao.connectors.scanners.hits import LEVELS, Hit
from prao.kit import shortened
from prao.tables import decode_text

NO_FILE = "(no file)"


def is_sarif(name: str) -> bool:
    return name.lower().endswith((".sarif", ".json"))


def read_sarif(raw: bytes, name: str, known: Collection[str]) -> list[Hit]:
    """A path that ends in one of the `known` paths becomes that one, wherever the scanner ran."""
    try:
        log = json.loads(decode_text(raw, name))
        if not log["version"].startswith("2.1"):
            raise ToolError(f"{name} is SARIF {shortened(log['version'], 20)}. Have the scanner write 2.1.0.")
        return [hit for run in log["runs"] for hit in _hits(run, name, known)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else shortened(str(error), 120)
        raise ToolError(f"{name} is not SARIF ({fault}). Have the scanner write SARIF 2.1.0.") from None


def _hits(run: Mapping[str, Any], name: str, known: Collection[str]) -> Iterator[Hit]:
    driver = run["tool"]["driver"]
    if run.get("results") is None:  # unlike an empty list, which says that all is well
        raise ToolError(f"{name} says that {shortened(driver['name'], 60)} did not finish. Run it again.")
    parts = [driver, *run["tool"].get("extensions", [])]
    rules = {rule["id"]: rule for part in parts for rule in part.get("rules") or []}
    for result in run["results"]:
        if result.get("kind") in ("pass", "notApplicable") or result.get("baselineState") == "absent":
            continue
        code = result.get("ruleId") or result.get("rule", {}).get("id")
        if not code:
            code = driver["rules"][result["ruleIndex"]]["id"] if "ruleIndex" in result else driver["name"]
        rule = rules.get(code, {})
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        artifact, region = place.get("artifactLocation", {}), place.get("region", {})
        if "uri" not in artifact and "index" in artifact:
            artifact = run["artifacts"][artifact["index"]]["location"]
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level", "warning")
        line = max(region.get("startLine", 1), 1)
        yield Hit(
            path=_path(artifact["uri"], known) if artifact.get("uri") else NO_FILE,
            line=line,
            last_line=max(region.get("endLine", line), line),
            rule=shortened(code, 200),
            level="note" if level == "none" else level if level in LEVELS else "warning",
            message=shortened(_message(result["message"], rule) or code, 500),
            scanner=shortened(driver["name"], 60),
            snippet=shortened(region.get("snippet", {}).get("text", ""), 500),
            suppressed=_suppression(result),
        )


def _suppression(result: Mapping[str, Any]) -> str | None:
    """One that was rejected, or is still under review, leaves the result standing."""
    given = result.get("suppressions") or []
    if not given or any(one.get("status", "accepted") != "accepted" for one in given):
        return None
    return (
        shortened(" ".join(one.get("justification") or "" for one in given).strip(), 300)
        or "No reason is given."
    )


def _message(message: Mapping[str, Any], rule: Mapping[str, Any]) -> str:
    text = message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", "")
    values = {str(number): value for number, value in enumerate(message.get("arguments", []))}
    return re.sub(r"\{(\d+)\}", lambda found: values.get(found[1], found[0]), text)


def _path(uri: str, known: Collection[str]) -> str:
    path = unquote(urlsplit(uri).path if uri.startswith("file:") else uri)
    parts = posixpath.normpath(path.replace("\\", "/")).split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return next((tail for tail in tails if tail in known), tails[0])
