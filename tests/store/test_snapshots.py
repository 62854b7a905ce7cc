"""A snapshot is of one moment, however the fleet goes on while it is read."""

from contextlib import closing
from itertools import islice

import pytest

from prao import Unavailable
from prao.store.backups.key_dump import reading, writing
from prao.store.backups.snapshots import snapshot
from prao.store.connection import Connection
from prao.store.tokens import Tokens
from tests.support.runs import play

SHOP = """
    tools: [{name: send, needs_approval: false, quota: {max: 99, per: 1d}}]
    playbook: {steps: [{tool: send, args: {to: ann}}, {tool: wait, args: {event: go, timeout: 1h}}]}
"""


@pytest.fixture
def connection(redis_url, namespace):
    with closing(Connection(redis_url, namespace)) as made:
        yield made


def contents(connection):
    found = {}
    for key in connection.call("KEYS", f"{connection.namespace}:*"):
        kind = connection.call("TYPE", key).decode()
        value = connection.call(*reading(key, kind))
        name = key.partition(b":")[2]
        found[name] = sorted(value) if kind == "set" else value, connection.call("PEXPIRETIME", key)
    return {name: held for name, held in found.items() if name not in (b"claimed", b"sweeps")}


def written_out(pieces, connection):
    with closing(Connection(connection.url, f"{connection.namespace}-copy")) as copy:
        for piece in pieces:
            for _ in range(2):  # as after a lost reply
                copy.batch(list(writing(copy.namespace, piece)))
        return contents(copy)


@pytest.mark.parametrize("read_first", [0, 10, 50])
def test_runs_that_start_move_end_and_expire_meanwhile_are_seen_as_they_were(harness, connection, read_first):
    shop = harness(SHOP, retention="2h")
    for number in range(12):
        run = shop.submit("shop", subject=f"s{number}", key=f"k{number}", files={"a": b"\xff\x00"})
        shop.step()
    shop.wait(run.id)
    shop.submit("shop")
    before = contents(connection)

    with snapshot(connection) as cut:
        pieces = cut.pieces()
        read = list(islice(pieces, read_first))
        play(shop)
        Tokens(connection).create("late", "admin")
        shop.emit("go")
        shop.advance("3h")
        assert not list(shop.runs())
        read += pieces
    assert written_out(read, connection) == before


@pytest.mark.parametrize("changed", [False, True])
def test_large_keys_come_in_pieces_even_if_they_change_between_two(connection, changed):
    keys, numbers = connection.keys(), [str(number) for number in range(1_500)]
    pairs = [part for number in numbers for part in (f"{number}.000001", number)]
    filling = [
        ("RPUSH", keys.of("list"), *numbers),
        ("SADD", keys.of("set"), *numbers),
        ("ZADD", keys.of("zset"), *pairs, "inf", "last"),
        ("HSET", keys.of("hash"), *pairs),
    ]
    connection.call("ZADD", keys.of("reviews"), 0, "due")
    connection.batch([*filling, ("SET", keys.of("string"), b"\xfe" * 400_000, "EX", 900)])
    before = contents(connection)

    with snapshot(connection) as cut:
        read = []
        for piece in cut.pieces():
            read.append(piece)
            if changed and piece.start:
                connection.call("ZADD", keys.of("reviews"), 0, "due")
                wipe = [("UNLINK", f"{connection.namespace}:{piece.key}")]
                given = {"queue": keys.of("reviews"), "member": "due", "lock": keys.of("lock")}
                connection.script("review_finish", commands=wipe, **given)  # which runs any commands
    assert max(len(piece.values) for piece in read) < 1_500
    assert written_out(read, connection) == before


def test_one_backup_at_a_time_and_one_that_lost_its_turn_fails(connection):
    with snapshot(connection) as cut:
        with pytest.raises(Unavailable, match="Another backup"), snapshot(connection):
            pass
        connection.call("DEL", connection.keys().fleet("backup"))
        with pytest.raises(Unavailable, match="lost its moment"):
            list(cut.pieces())
