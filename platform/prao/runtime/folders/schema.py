"""The JSON Schema of `agent.yaml`, for editors. `prao check` finds more than a schema can."""

from typing import Any

from prao.domain.agents import Agent


def agent_schema() -> dict[str, Any]:
    schema = Agent.model_json_schema()
    for part in (schema, *schema["$defs"].values()):
        # Under `extends`, null clears a key, and a required one may be inherited.
        for key, written in part["properties"].items():
            written.pop("title", None)
            if {"type": "null"} not in written.get("anyOf", []) and (part, key) != (schema, "name"):
                notes = {note: written.pop(note) for note in ("default", "description") if note in written}
                part["properties"][key] = {"anyOf": [written, {"type": "null"}], **notes}
    del schema["$defs"]["Playbook"]["required"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "agent.yaml"}
