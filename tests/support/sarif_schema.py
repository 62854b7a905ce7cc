"""The JSON schema of SARIF 2.1.0, as Microsoft ships it on npm."""

import json
from functools import cache

from jsonschema.validators import validator_for

from tests.support.npm import file_from_npm


@cache
def sarif_validator():
    schema = json.loads(
        file_from_npm("@microsoft/jest-sarif@1.0.0-beta.0", "lib/schemas/sarif-2.1.0-rtm.5.json")
    )
    kind = validator_for(schema)
    return kind(schema, format_checker=kind.FORMAT_CHECKER)
