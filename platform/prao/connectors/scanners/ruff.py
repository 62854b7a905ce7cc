"""ruff, on copies of the sources, so that no configuration beside them has a say."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from prao import ToolError
from prao.connectors.scanners.hits import Hit, Level
from prao.kit import shortened

UNPARSED = "invalid-syntax"

_TIMEOUT = 240
# ruff calls everything an error. These can run an attacker's input, give a secret away, or are sure to fail.
_ERRORS = (
    *("S102", "S105", "S106", "S107", "S202", "S301", "S302", "S307", "S308", "S323", "S501", "S506", "S507"),
    *("S602", "S604", "S605", "S608", "S610", "S611", "S701", "S702", "S704", "F50", "F7", "F82", UNPARSED),
)
_NOTES = ("S101", "S110", "S112", "S311", "S603", "S607", "F401", "F541", "F841", "E", "W")


def lint(
    sources: Mapping[str, Sequence[str]], select: Sequence[str], ignore: Sequence[str], *, heed_noqa: bool
) -> list[Hit]:
    """`sources` holds lines by path. `select` and `ignore` are rule codes, or their beginnings."""
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    if not sources:
        return []
    options = ["--isolated", "--no-cache", "--no-respect-gitignore", "--exit-zero", "--output-format=json"]
    options += ["--target-version=py314", f"--select={','.join(select)}"]
    options += [f"--ignore={','.join(ignore)}"] if ignore else []
    options += [] if heed_noqa else ["--ignore-noqa"]
    paths = list(sources)
    with TemporaryDirectory(prefix="prao-ruff-") as folder:
        for number, path in enumerate(paths):
            # Of a name, only what changes the rules is kept.
            name = "__init__" if Path(path).stem == "__init__" else "module"
            copy = Path(folder, str(number), name + (".pyi" if path.endswith(".pyi") else ".py"))
            copy.parent.mkdir()
            copy.write_text("\n".join(sources[path]), encoding="utf-8")
        try:
            command = [find_ruff_bin(), "check", *options, "."]
            done = subprocess.run(command, cwd=folder, env={}, capture_output=True, timeout=_TIMEOUT)
        except subprocess.TimeoutExpired:
            raise ToolError(f"ruff took over {_TIMEOUT} seconds. Give it fewer files.") from None
    if done.returncode:
        said = shortened(" ".join(done.stderr.decode(errors="replace").split()), 300)
        raise ToolError(f"ruff failed: {said} Check the settings `rules` and `ignore`.")
    return [
        Hit(
            path=paths[int(Path(each["filename"]).parent.name)],
            line=each["location"]["row"],
            last_line=each["end_location"]["row"],
            rule=each["code"],
            level=_level(each["code"]),
            message=each["message"],
            scanner="ruff",
            help_url=each["url"],
        )
        for each in json.loads(done.stdout)
    ]


def _level(rule: str) -> Level:
    return "error" if rule.startswith(_ERRORS) else "note" if rule.startswith(_NOTES) else "warning"
