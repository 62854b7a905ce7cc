"""An OpenAI-compatible transcription endpoint, which hears `segments` in any recording."""

from email import message_from_bytes

from tests.support.openapi_double import OpenApiDouble, Reply, Request, serves

TRANSCRIBE = "POST /v1/audio/transcriptions"
_FORMATS = ("flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "ogg", "wav", "webm")


class TranscriptionDouble(OpenApiDouble):
    def __init__(self, segments=()):
        super().__init__()
        self.segments = list(segments)
        self.settings = {"transcription_url": f"{self.url}/v1", "transcription_key": "not-a-real-key"}

    def _read(self, method, url, headers, content):
        form = message_from_bytes(f"Content-Type: {headers['content-type']}\r\n\r\n".encode() + content)
        parts = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in form.get_payload()
        }
        parts["name"] = next(filter(None, (part.get_filename() for part in form.get_payload())))
        return Request(f"{method} {url.path}", {}, {}, headers, parts)

    def faults(self, request):
        yield from (f"{name} is required" for name in ("file", "model") if not request.body.get(name))
        if request.body["name"].rpartition(".")[2] not in _FORMATS:
            yield "the file's format is not supported"
        if request.body["model"].startswith(b"gpt") and request.body["response_format"] == b"verbose_json":
            yield "this model has no verbose_json"

    def turn_away(self, request):
        wrong = request.headers["authorization"] != "Bearer not-a-real-key"
        return wrong and Reply(401, {"error": {"message": "Incorrect API key provided."}})

    @serves(TRANSCRIBE)
    def transcribe(self, request):
        timed = {} if request.body["response_format"] == b"json" else {"segments": self.segments}
        return {"text": " ".join(segment["text"] for segment in self.segments)} | timed
