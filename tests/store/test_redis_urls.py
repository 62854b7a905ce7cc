import pytest
from kombu.transport import redis as transport

from prao import Client, InvalidInput, PraoError
from prao.base.secrets import Masker, hide_password, in_environment
from prao.base.settings import Settings
from prao.client.broker import celery_app
from prao.runtime.doctor import settings_in_force
from prao.store.redis_urls import RedisUrl
from tests.support.waiting import free_port

VERIFIED = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
PASSWORDS = [
    "left/right",
    "left@right",
    "12/left@right",
    "left#right",
    "left?right",
    "left:@/ ;right",
    "[left]right",
]


def as_kombu_reads(url):
    connection = celery_app(Settings(redis_url=url)).connection_for_write()
    channel = transport.Channel.__new__(transport.Channel)  # making one would connect
    channel.connection = connection.transport
    return channel._connparams()


@pytest.mark.parametrize(
    ("url", "meaning"),
    [
        ("redis://", {"host": "localhost", "port": 6379, "db": 0}),
        ("redis://[::1]:7000?db=3", {"host": "::1", "port": 7000, "db": 3}),
        ("redis://ann@shop.example:a%2Fb@db/2", {"username": "ann@shop.example", "password": "a/b", "db": 2}),
        ("redis://db/?password=x&client_name=a@b", {"host": "db", "password": "x"}),
        ("rediss://db", VERIFIED),
        ("rediss://db?ssl_cert_reqs=CERT_REQUIRED", VERIFIED),
        ("rediss://db?ssl_cert_reqs=CERT_NONE", {"ssl_cert_reqs": "none", "ssl_check_hostname": False}),
        ("rediss://db?ssl_check_hostname=False", VERIFIED | {"ssl_check_hostname": False}),
        ("unix://ann:a/b@/run/r@1.sock?db=4", {"path": "/run/r@1.sock", "db": 4, "password": "a/b"}),
        ("redis+socket:///run/r.sock?virtual_host=4", {"path": "/run/r.sock", "db": 4}),
        *((f"redis://:{each}@db:1/2", {"host": "db", "port": 1, "password": each}) for each in PASSWORDS),
    ],
)
def test_a_url_means_the_same_to_each_library(url, meaning):
    parsed = RedisUrl.parse(url)
    pools = [client.connection_pool for client in (parsed.client(), parsed.async_client())]
    readings = [as_kombu_reads(url)]
    readings += [pool.connection_kwargs | {"connection_class": pool.connection_class} for pool in pools]
    for reading in readings:
        assert {name: reading[name] for name in meaning} == meaning
        assert ("SSL" in reading["connection_class"].__name__) == url.startswith("rediss")


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("http://db", "must start with"),
        ("redis://db/one", "write it as"),
        ("redis://db:99999", "range"),
        ("sentinel://one,two:99999?master=shop", "range"),
        ("sentinel://one,two/0", "master=NAME"),
        ("sentinel://one;sentinel://two?master=shop", "HOST:PORT,HOST:PORT"),
        ("sentinel://one?master=shop&ssl_cert_reqs=none", "sentinels://"),
        ("sentinel://one?master=shop&sentinel_pasword=x", "unknown option"),
        ("redis://db?ssl_cert_reqs=required", "rediss://"),
        ("rediss://db?ssl_cert_reqs=maybe", "required, optional or none"),
        ("rediss://db?ssl_ca_cert=/ca.pem", "unknown option"),
        ("rediss://db?ssl_ca_certs=/no/such.pem", "does not exist"),
    ],
)
def test_a_bad_url_says_what_is_wrong(url, told):
    with pytest.raises(InvalidInput, match=told):
        RedisUrl.parse(url)


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize(
    "form",
    [
        "redis://:{}@{}/0",
        "rediss://ann:{}@{}/x",
        "reids://:{}@{}",
        ":{}@{}",
        "sentinel://:{}@{}?master=a&sentinel_password=left",
    ],
)
def test_no_error_shows_a_password(form, password):
    url = form.format(password, f"127.0.0.1:{free_port()}")
    with pytest.raises(PraoError) as caught, Client(url) as client:
        client.agents()
    shown = f"{caught.value} {settings_in_force(Settings(redis_url=url))['PRAO_REDIS_URL']}"
    assert (
        "127.0.0.1" in str(caught.value)
        and "left" not in shown
        and "right" not in shown.replace("is right", "")
    )


@pytest.mark.parametrize("password", [each for each in PASSWORDS if ";" not in each])
def test_a_password_for_rabbitmq_may_be_unquoted_too(password):
    settings = Settings(broker_url=f"amqp://ann:{password}@one/shop;amqp://ann:{password}@two/shop")
    connection = celery_app(settings).connection_for_write()
    assert (connection.password, connection.hostname, len(connection.alt)) == (password, "one", 2)


def test_passwords_in_urls_are_hidden_in_any_text(monkeypatch):
    assert hide_password("amqp://a:b/c@one;amqp://a:d@e@two") == "amqp://a:***@one;amqp://a:***@two"
    assert hide_password("rediss://db:1/0?ssl_password=x&db=1") == "rediss://db:1/0?ssl_password=***&db=1"
    monkeypatch.setenv("ONE_URL", "redis://:a/long@pass%2Bword@db/0")
    monkeypatch.setenv("FLAGS", "--url redis://:another-password@db --mail ann@shop.example")
    assert Masker.of(in_environment())("a/long@pass+word another-password") == "[secret] [secret]"


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("scheme", ["sentinel", "sentinels"])
def test_a_sentinel_url_means_the_same_to_each_library(scheme, password):
    url = f"{scheme}://ann:{password}@one:5000,[::1]:5001,three/2?master=shop&sentinel_password=s%26t"
    parsed, connection = RedisUrl.parse(url), celery_app(Settings(redis_url=url)).connection_for_write()
    channel = transport.SentinelChannel.__new__(transport.SentinelChannel)  # making one would connect
    channel.connection = connection.transport
    vars(channel).update(connection.transport_options)
    pools = [parsed.client().connection_pool, parsed.async_client().connection_pool, channel._get_pool()]
    for pool in pools:
        primary = pool.connection_kwargs
        asked = [each.connection_pool for each in pool.sentinel_manager.sentinels]
        logins = [[each.connection_kwargs[name] for name in ("host", "port", "password")] for each in asked]
        assert logins == [["one", 5000, "s&t"], ["::1", 5001, "s&t"], ["three", 26379, "s&t"]]
        assert (pool.service_name, primary["db"]) == ("shop", 2)
        assert (primary["username"], primary["password"]) == ("ann", password)
        for each in (pool, *asked):
            assert ("SSL" in each.connection_class.__name__) == (scheme == "sentinels")
            assert scheme == "sentinel" or VERIFIED.items() <= each.connection_kwargs.items()
