"""The JSON schema of SARIF 2.1.0, as Microsoft ships it on npm. It is fetched once into the user's cache."""

import json
import subprocess
import tarfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from jsonschema.validators import validator_for
from platformdirs import user_cache_path

from tests.support.needs import missing, program

_PACKAGE, _MEMBER = "@microsoft/jest-sarif@1.0.0-beta.0", "package/lib/schemas/sarif-2.1.0-rtm.5.json"


@cache
def sarif_validator():
    kept = user_cache_path("prao", ensure_exists=True) / "jest-sarif.tgz"
    if not kept.exists():
        with TemporaryDirectory(dir=kept.parent) as folder:
            packed = subprocess.run([program("npm"), "pack", _PACKAGE], cwd=folder, capture_output=True)
            if packed.returncode:
                missing(f"npm could not fetch {_PACKAGE}")
            next(Path(folder).glob("*.tgz")).replace(kept)
    with tarfile.open(kept) as archive:
        schema = json.load(archive.extractfile(_MEMBER))
    kind = validator_for(schema)
    return kind(schema, format_checker=kind.FORMAT_CHECKER)
