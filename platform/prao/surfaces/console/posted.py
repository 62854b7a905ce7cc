"""Reading a form, once it is known to come from one of the console's own pages."""

import hmac
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from prao.base.files import MAX_FILE
from prao.base.values import encodable
from prao.surfaces.http import bodies

_MOST_FIELDS = 20_000


def proof_of(cookie: str) -> str:
    """What a form must carry. Another site can make a browser send the cookie, but cannot read it."""
    return hmac.new(encodable(cookie).encode(), b"prao form", "sha256").hexdigest()


def text_in(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.replace("\r\n", "\n") if isinstance(value, str) else ""


async def read_form(request: Request, cookie: str, *, uploads: bool = False) -> FormData:
    """Close it after use, since uploads are held in temporary files."""
    if cookie and request.headers.get("sec-fetch-site", "none") in ("same-origin", "none"):
        form = await _parsed(request, uploads)
        if hmac.compare_digest(encodable(text_in(form, "csrf")).encode(), proof_of(cookie).encode()):
            return form
        await form.close()
    raise HTTPException(403, "This form is out of date, or came from another site. Reload the page.")


async def _parsed(request: Request, uploads: bool) -> FormData:
    try:
        if uploads and bodies.media_type(request) == "multipart/form-data":
            stream = bodies.chunks(request, 4 * MAX_FILE)
            limits = {"max_files": 100, "max_fields": _MOST_FIELDS, "max_part_size": bodies.MAX_BODY}
            return await MultiPartParser(request.headers, stream, **limits).parse()
        body = (await bodies.read(request)).decode()
        return FormData([*parse_qsl(body, keep_blank_values=True, max_num_fields=_MOST_FIELDS)])
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"The form cannot be read: {error}") from None
