"""Mail to test with."""

import uuid
from email.message import EmailMessage


def letter(text="Yes, tell me more.", sender="ann@acme.example", subject="Re: Our offer", **headers):
    """Header names are written with `_` for `-`. A value of None leaves the header out."""
    message = EmailMessage()
    usual = {"From": sender, "To": "sam@ours.example", "Subject": subject}
    usual["Message_ID"] = f"<{uuid.uuid4()}@mail.example>"
    for name, value in (usual | headers).items():
        if value is not None:
            message[name.replace("_", "-")] = value
    message.set_content(text)
    return bytes(message)


def bounce(text, subject="Undelivered mail", **headers):
    return letter(text, "MAILER-DAEMON@mx.example", subject, **headers)
