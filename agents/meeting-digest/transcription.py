"""Speech to text, at an OpenAI-compatible endpoint.

Settings: `transcription_url` (up to /v1), `transcription_model`, and `transcription_key` if it needs one.
"""

import re
from collections.abc import Mapping
from typing import Any

from prao import RetryLater, ToolError
from prao.connectors.statuses import raise_if_temporary
from prao.kit import shortened

from .formats import cues_in_json
from .transcript import Cue

_RECORDINGS = (".flac", ".m4a", ".mp3", ".mp4", ".mpeg", ".mpga", ".oga", ".ogg", ".opus", ".wav", ".webm")
_OGG = re.compile(r"\.(oga|opus)$", re.IGNORECASE)
"""Ogg files, which OpenAI knows only by the ending .ogg."""
_TIMEOUT = 800
_ADVICE = {
    401: "Check transcription_key.",
    403: "Check that transcription_key may use transcription_model.",
    404: "Check that the service still has transcription_model, and that transcription_url ends in /v1.",
    413: "Split the recording or lower its bit rate, and send the pieces in order.",
}


def is_recording(name: str) -> bool:
    return name.lower().endswith(_RECORDINGS)


def transcribe(raw: bytes, name: str, settings: Mapping[str, Any]) -> list[Cue]:
    if not raw:
        raise ToolError(f"{name} is empty. Export the recording again.")
    if not settings.get("transcription_url"):
        raise ToolError(
            f"{name} is a recording, and no transcription service is connected. Set transcription_url to an "
            "OpenAI-compatible address such as https://api.openai.com/v1, or send a transcript."
        )
    said = _ask(raw, name, settings)
    if not isinstance(said, dict) or not isinstance(said.get("text"), str):
        raise ToolError("What answered at transcription_url gave no transcription. Check that address.")
    cues = cues_in_json(said.get("segments")) or cues_in_json([said])
    if not (spoken := [cue for cue in cues if cue.text]):
        raise ToolError(f"No speech was heard in {name}. Check that it plays.")
    return spoken


def _ask(raw: bytes, name: str, settings: Mapping[str, Any]) -> Any:
    import openai

    model, url = (
        str(settings.get("transcription_model") or "gpt-transcribe"),
        str(settings["transcription_url"]),
    )
    if not url.startswith(("http://", "https://")):
        raise ToolError("Set transcription_url to an address such as https://api.openai.com/v1.")
    # Only some models can give times or speakers, and the others refuse to be asked.
    options: dict[str, Any] = {"response_format": "verbose_json" if "whisper" in model.lower() else "json"}
    if "diarize" in model:
        options = {"response_format": "diarized_json", "chunking_strategy": "auto"}
    # Left without a key, the SDK would send OPENAI_API_KEY to whichever address this is.
    key = str(settings.get("transcription_key") or "none").strip()
    try:
        with openai.OpenAI(base_url=url, api_key=key, timeout=_TIMEOUT, max_retries=0) as client:
            reply = client.audio.transcriptions.with_raw_response.create(
                model=model, file=(_OGG.sub(".ogg", name), raw), **options
            )
            return reply.http_response.json()
    except ValueError:
        return None
    except openai.APIConnectionError as error:
        raise RetryLater("The transcription service did not answer. Check transcription_url.") from error
    except openai.APIStatusError as error:
        status = error.status_code
        if error.code == "insufficient_quota":  # it comes as a rate limit, but waiting does not help
            raise ToolError("The account of transcription_key has no credit left. Add some.") from None
        headers = error.response.headers
        raise_if_temporary("The transcription service", status, headers, advice="See its status page.")
        said = error.body.get("message", "") if isinstance(error.body, dict) else ""
        advice = _ADVICE.get(status, "Check that the file plays, and transcription_model.")
        raise ToolError(
            f"The transcription service refused {name} with {status}. {advice} {shortened(said, 300)}".strip()
        ) from None
