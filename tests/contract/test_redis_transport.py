import pytest
import redis

from prao.client.broker import Broker, celery_app
from prao.domain.settings import Settings
from prao.runtime.redis_transport import use_lean_transport


@pytest.mark.parametrize(("task", "copies"), [("act", 0), ("submit", 1), ("reflect", 1)])
def test_only_steps_go_without_a_copy_and_all_are_handed_back(own_redis, task, copies):
    app, server = celery_app(Settings(redis_url=own_redis.url)), redis.Redis.from_url(own_redis.url)
    use_lean_transport(app)
    Broker(app)._send(task, ("run", 1, None), task, "prao", 3)

    with app.connection_for_read() as stopping:
        assert stopping.default_channel.basic_get("prao").headers["task"] == f"prao.{task}"
        assert server.hlen("unacked") == copies

    with app.connection_for_read() as another:
        message = another.default_channel.basic_get("prao")
        assert (message.decode()[0], message.properties["priority"]) == (["run", 1, None], 3)
        message.ack()

    assert server.hlen("unacked") == 0
    assert Broker(app).is_empty("prao")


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
