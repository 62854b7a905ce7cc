"""OAuth logins, and what Microsoft 365, Gmail and Amazon SES answer, against aiosmtpd."""

import json
import logging
import ssl
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from prao import RetryLater, ToolError
from prao.connectors import smtp
from prao.connectors.mail import send_mail
from prao.connectors.smtp import replaced_id
from tests.support.dovecot import dovecot  # noqa: F401
from tests.support.oauth_double import CLIENT_SECRET, FIRST_REFRESH_TOKEN, TOKEN, OAuthDouble
from tests.support.openapi_double import HANG_UP, Reply
from tests.support.smtp_server import SmtpServer

ANN = "ann@acme.example"
NO_PASSWORDS = "550 5.7.30 Basic authentication is not supported for Client Submission."
GMAIL_LIMIT = "550-5.4.5 Daily user sending limit exceeded. For more information on Gmail\r\n550 5.4.5 limits"
PLAYBOOK = f"""
tools: [{{name: send_email, needs_approval: false}}]
playbook:
  on_divergence: fail
  steps: [{{tool: send_email, args: {{to: {ANN}, subject: Hi, text: Hello}}}}]
"""


@pytest.fixture
def provider():
    with OAuthDouble() as double:
        yield double


@pytest.fixture
def server(provider):
    with SmtpServer(provider.valid) as running:
        yield running


@pytest.fixture
def send(server, tmp_path):
    def send(oauth=None, **settings):
        settings = server.settings | {"smtp_oauth": oauth} | settings
        return send_mail(settings, ANN, "Hi", "Hello", key="k", data_folder=tmp_path / "data")

    return send


def test_an_app_logs_in_as_itself_and_uses_its_token_again(send, server, provider):
    for user in None, "shared@ours.example":
        send(provider.as_app | {"scope": "mail/.default"}, smtp_user=user, smtp_password="left over")

    (request,) = provider.requests
    assert (request.body["grant_type"], request.body["scope"]) == ("client_credentials", "mail/.default")
    assert (server.users, len(server.mails)) == (["sam@ours.example", "shared@ours.example"], 2)


@pytest.mark.parametrize("rotates", [True, False])
@pytest.mark.parametrize("has_secret", [True, False])
def test_a_token_about_to_expire_is_renewed_with_the_newest_refresh_token(
    send, server, provider, rotates, has_secret
):
    provider.lifetime, provider.rotates = 30, rotates
    for _ in range(3):
        send(
            {key: value for key, value in provider.as_person.items() if has_secret or key != "client_secret"}
        )

    assert len(provider.requests) == len(server.mails) == 3


def test_senders_at_the_same_time_renew_once_and_scopes_share_a_refresh_token(send, server, provider):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(send, [provider.as_person | {"scope": scope} for scope in "ababab"]))

    assert (sorted(request.body["scope"] for request in provider.requests), len(server.mails)) == (
        ["a", "b"],
        6,
    )


@pytest.mark.parametrize(("scheme", "option"), [("smtps", "ssl_context"), ("smtp", "tls_context")])
def test_a_long_token_goes_only_to_a_trusted_server(send, provider, dovecot, monkeypatch, scheme, option):  # noqa: F811
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(dovecot.certificate, dovecot.certificate.with_name("key.pem"))
    monkeypatch.setattr(smtp, "LOOPBACK", ())  # which is spared STARTTLS
    provider.next_tokens = ["as-long-as-microsofts" * 100]
    with SmtpServer(provider.valid, **{option: tls}) as server:
        url = server.settings["smtp_url"].replace("smtp", scheme)
        with pytest.raises(ToolError, match="No safe login"):
            send(provider.as_app, smtp_url=url)
        monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
        send(provider.as_app, smtp_url=url)
    assert len(server.users) == len(server.mails) == 1


def test_a_revoked_access_token_is_replaced_at_once(send, server, provider):
    send(provider.as_person)
    provider.valid.clear()
    send(provider.as_person)

    assert len(provider.requests) == len(server.mails) == 2


def test_signing_in_again_replaces_a_revoked_refresh_token(send, server, provider):
    provider.lifetime = 30
    send(provider.as_person)
    rotated, provider.refresh_token = provider.refresh_token, "refresh-from-signing-in-again"
    with pytest.raises(ToolError, match="Sign in again") as refusal:
        send(provider.as_person)
    send(provider.as_person | {"refresh_token": provider.refresh_token})

    assert rotated not in str(refusal.value) and len(server.mails) == 2


def test_a_damaged_token_file_is_replaced(send, server, provider, tmp_path):
    send(provider.as_app)
    for path in (tmp_path / "data/oauth").iterdir():
        path.write_bytes(b"damaged")
    send(provider.as_app)

    assert len(server.mails) == 2


def test_with_nowhere_to_keep_a_new_refresh_token_the_old_one_is_not_spent(send, provider, tmp_path):
    (tmp_path / "data").write_text("not a folder")
    with pytest.raises(ToolError, match="PRAO_HOME"):
        send(provider.as_person)
    assert not provider.requests


@pytest.mark.parametrize(
    ("change", "reply", "error", "advice"),
    [
        ({"client_secret": "an-old-secret"}, None, ToolError, r"Bad: \[secret\].*has not expired"),
        ({"refresh_token": None}, None, ToolError, "refresh_token.*Set its variable"),
        ({"token_url": "ftp://127.0.0.1/token"}, None, ToolError, "https://"),
        ({"tenant": "ours"}, None, ToolError, "Correct smtp_oauth.*tenant"),
        ({}, Reply(404, b"<html>"), ToolError, "its token endpoint"),
        ({}, Reply(200, b"access_token=in-a-form"), ToolError, "its token endpoint"),
        ({}, Reply(200, {"access_token": "two\r\nlines"}), ToolError, "its token endpoint"),
        ({}, Reply(400, {"error": "temporarily_unavailable"}), RetryLater, "busy"),
        ({}, Reply(429, {"error": "slow_down"}), RetryLater, "limiting requests"),
        ({}, Reply(503, b"<html>"), RetryLater, "answered 503"),
        ({}, HANG_UP, RetryLater, "could not be reached"),
    ],
)
def test_a_token_that_cannot_be_had_says_why(send, server, provider, change, reply, error, advice):
    provider.fail(TOKEN, *filter(None, [reply]))
    with pytest.raises(error, match=advice) as raised:
        send(provider.as_person | change)
    assert not server.mails and not any(secret in str(raised.value) for secret in provider.secrets)


def test_no_token_reaches_a_trace_a_log_or_a_file(harness, server, provider, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.CRITICAL, "mail.log")  # the server's own
    caplog.handler.setLevel(logging.DEBUG)
    monkeypatch.setenv("APP_LOGIN", CLIENT_SECRET)
    monkeypatch.setenv("SAM_LOGIN", FIRST_REFRESH_TOKEN)
    oauth = provider.as_app | {"client_secret": {"env": "APP_LOGIN"}, "refresh_token": {"env": "SAM_LOGIN"}}
    h = harness(f"settings: {json.dumps(server.settings | {'smtp_oauth': oauth})}{PLAYBOOK}", code="")
    sent = h.wait(h.submit("shop").id)
    server.tokens = ()
    refused = h.wait(h.submit("shop").id)

    assert sent.status == "succeeded" and "Check the scope in smtp_oauth" in refused.calls[0].error
    files = [path.read_text() for path in (h._settings.data_folder(None) / "oauth").iterdir()]
    traces = [entry.model_dump_json() for run in (sent, refused) for entry in h.trace(run.id)]
    shown = "".join([*files, *traces, refused.model_dump_json(), caplog.text])
    logins = [
        b64encode(f"user=sam@ours.example\1auth=Bearer {each}".encode()).decode()[:-4]
        for each in provider.valid
    ]
    assert any(files) and [secret for secret in provider.secrets + logins if secret in shown] == []


def test_notices_and_tools_share_one_login(harness, server, provider):
    settings = json.dumps(server.settings | {"smtp_oauth": provider.as_person})
    notify = "escalation: {notify: [{email: lead@ours.example}]}"
    h = harness(f"settings: {settings}\n{notify}{PLAYBOOK.replace('false', 'true')}", code="")
    run = h.wait(h.submit("shop").id)
    h.work()
    h.resolve(run.escalation_id, "approve", by="lead")

    assert h.wait(run.id).status == "succeeded"
    assert ([mail["To"] for mail in server.mails], len(provider.requests)) == (["lead@ours.example", ANN], 1)


@pytest.mark.parametrize(
    ("stage", "answer", "advice"),
    [
        ("login", NO_PASSWORDS, "no longer takes a password.*Set smtp_oauth"),
        ("sender", NO_PASSWORDS, "no longer takes a password.*Set smtp_oauth"),
        (
            "login",
            "535 5.7.139 Authentication unsuccessful, basic authentication is disabled.",
            "Set smtp_oauth",
        ),
        ("login", "535 5.7.139 SmtpClientAuthentication is disabled for the Tenant.", "Authenticated SMTP"),
        ("login", "534 5.7.9 Application-specific password required.", "app password"),
        ("login", "550 5.7.1 No.", "refused the login"),
        ("data", "554 5.2.252 SendAsDenied; not allowed to send as sam", "Send As"),
        ("data", "554 Message rejected: Email address is not verified.", "sandbox"),
        ("data", "550 5.7.30 REQUIRETLS support required", "refused the mail to"),
        ("data", "552 5.2.2 The recipient's quota is exceeded", "refused the mail to"),
    ],
)
def test_a_refusal_names_its_remedy(send, server, stage, answer, advice):
    server.refusals[stage] = answer
    with pytest.raises(ToolError, match=advice):
        send(smtp_password="a-password")


@pytest.mark.parametrize(
    ("without", "advice"), [(["PLAIN", "LOGIN"], "takes no passwords"), (["XOAUTH2"], "offers no OAuth")]
)
def test_a_login_that_is_not_offered_is_not_retried(send, provider, without, advice):
    with SmtpServer(without=without) as other, pytest.raises(ToolError, match=advice):
        send(provider.as_app if "XOAUTH2" in without else None, smtp_password="a-password", **other.settings)


@pytest.mark.parametrize(
    ("stage", "answer"),
    [
        ("data", GMAIL_LIMIT),
        ("sender", "550 5.4.5 Daily SMTP relay limit exceeded for user."),
        ("data", "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException"),
        ("data", "454 Throttling failure: Daily message quota exceeded"),
    ],
)
def test_a_daily_limit_is_waited_out(harness, server, stage, answer):
    server.refusals[stage] = answer
    h = harness(f"settings: {json.dumps(server.settings)}{PLAYBOOK}", code="")
    run = h.submit("shop")
    h.advance("24h")
    server.refusals.clear()
    h.advance("2h")

    assert (h.get(run.id).status, len(server.mails)) == ("succeeded", 1)


@pytest.mark.parametrize(
    ("host", "id"),
    [
        ("email-smtp.us-east-1.amazonaws.com", "<01-ab@email.amazonses.com>"),
        ("email-smtp.eu-west-1.amazonaws.com", "<01-ab@eu-west-1.amazonses.com>"),
        ("email-smtp-fips.us-west-2.amazonaws.com", "<01-ab@us-west-2.amazonses.com>"),
        ("vpce-1-a.email-smtp.eu-west-1.vpce.amazonaws.com", "<01-ab@eu-west-1.amazonses.com>"),
        ("mail.example", None),
    ],
)
def test_the_id_that_ses_gives_a_mail_follows_from_its_region(host, id):
    assert replaced_id(host, "Ok 01-ab") == id
