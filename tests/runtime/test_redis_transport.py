import inspect
import tomllib
from pkgutil import resolve_name

import pytest
import redis

from prao.base.settings import Settings
from prao.client.broker import Broker, celery_app
from prao.runtime.celery.redis_transport import use_lean_transport
from tests.support.needs import ROOT


@pytest.mark.parametrize(("task", "copies"), [("act", 0), ("submit", 1), ("reflect", 1)])
def test_only_steps_go_without_a_copy_and_all_are_handed_back(own_redis, task, copies):
    app, server = celery_app(Settings(redis_url=own_redis.url)), redis.Redis.from_url(own_redis.url)
    use_lean_transport(app)
    Broker(app)._send(task, ("run", 1, None), task, "prao", 3)

    with app.connection_for_read() as stopping:
        assert stopping.default_channel.basic_get("prao").headers["task"] == f"prao.{task}"
        assert server.hlen("_kombu.prao.unacked") == copies

    with app.connection_for_read() as another:
        message = another.default_channel.basic_get("prao")
        assert (message.decode()[0], message.properties["priority"]) == (["run", 1, None], 3)
        message.ack()

    assert server.hlen("_kombu.prao.unacked") == 0
    assert Broker(app).depth("prao") == 0


@pytest.mark.parametrize("task", ["act", "submit"])
def test_a_task_that_outlasts_its_connection_can_still_be_acknowledged(own_redis, task):
    app = celery_app(Settings(redis_url=own_redis.url))
    use_lean_transport(app)
    Broker(app)._send(task, ("run", 1, None), task, "prao", 3)
    with app.connection_for_read() as lost:
        message, transport = lost.default_channel.basic_get("prao"), lost.transport
    # As a worker leaves them once it has given a connection up.
    message.channel.connection, transport.client = transport, None
    message.channel.qos._delivered.clear()
    message.channel._disconnect_pools()
    message.ack()
    assert message.acknowledged


def test_a_task_gives_up_its_slot_even_if_redis_refuses_the_acknowledgement(own_redis):
    app, server = celery_app(Settings(redis_url=own_redis.url)), redis.Redis.from_url(own_redis.url)
    use_lean_transport(app)
    Broker(app)._send("reflect", ("run", None), "reflect", "prao", 3)
    with app.connection_for_read() as link:
        channel = link.default_channel
        channel.basic_qos(prefetch_count=1)
        message = channel.basic_get("prao")
        assert not channel.qos.can_consume()
        server.config_set("min-replicas-to-write", 1)
        with pytest.raises(redis.ResponseError):
            message.ack()
        server.config_set("min-replicas-to-write", 0)
        assert channel.qos.can_consume()


# What prao overrides or calls although its makers do not promise it, with the parameters that it had.
PRIVATE = {
    "kombu.transport.redis:QoS.append": "self message delivery_tag",
    "kombu.transport.redis:QoS.ack": "self delivery_tag",
    "kombu.transport.redis:QoS.restore_by_tag": "self tag client leftmost",
    "kombu.transport.redis:Channel._create_client": "self asynchronous",
    "kombu.transport.redis:Channel._brpop_read": "self options",
    "kombu.transport.redis:MultiChannelPoller.maybe_check_brpop_health": "self",
    "kombu.transport.virtual:Channel._restore": "self message",
    "celery._state:_get_active_apps": "",
    "celery._state:set_default_app": "app",
}
PRIVATE_ATTRIBUTES = {
    "kombu.transport.virtual:QoS.__init__": "self._delivered =",
    "kombu.transport.redis:Channel.__init__": "self._brpop_read",
    "kombu.transport.redis:Channel.conn_or_acquire": "self._create_client()",
    "kombu.transport.redis:QoS.pipe_or_acquire": "client.pipeline()",
    "redis.client:Redis.transaction": "self.pipeline(",
    "redis.client:Pipeline.pipeline_execute_command": "self.command_stack.append((args, options))",
    "celery.worker.request:Request.__init__": "self._argsrepr =",
    "celery.worker.request:Request.kwargsrepr.fget": "self._kwargsrepr",
}
MOVED = "has moved. Make prao follow it before you raise the bound in pyproject.toml."


@pytest.mark.parametrize(("name", "parameters"), PRIVATE.items())
def test_a_private_function_is_as_it_was(name, parameters):
    assert list(inspect.signature(resolve_name(name)).parameters) == parameters.split(), f"{name} {MOVED}"


@pytest.mark.parametrize(("name", "use"), PRIVATE_ATTRIBUTES.items())
def test_a_private_attribute_is_still_in_use(name, use):
    assert use in inspect.getsource(resolve_name(name)), f"{use} in {name} {MOVED}"


def test_celery_and_kombu_have_upper_bounds():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert ["<" in each for each in needs if each.startswith(("celery", "kombu"))] == [True, True]
