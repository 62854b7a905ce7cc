"""A real RabbitMQ on loopback, with an epmd of its own. Neither outlives the tests."""

import os
import secrets
import shutil
from contextlib import suppress

import kombu

from prao.runtime.embedded.child_processes import Tethered
from tests.support.needs import missing, program
from tests.support.waiting import free_port, until

# Debian's own script. The wrapper that it puts on PATH changes to the system's user and folders.
_DEBIAN = "/usr/lib/rabbitmq/bin/rabbitmq-server"


class RabbitMQ:
    """Can be killed and started again, on the same data and port. `config` adds lines to rabbitmq.conf."""

    def __init__(self, folder, config=""):
        self._program = shutil.which(_DEBIAN) or shutil.which("rabbitmq-server")
        if not self._program:
            missing("rabbitmq-server is not installed")
        port, password = free_port(), secrets.token_hex(16)
        self.url = f"amqp://prao:{password}@127.0.0.1:{port}//"
        self._folder, self._server = folder, None
        folder.mkdir(exist_ok=True)
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{port}\ndefault_user = prao\ndefault_pass = {password}\n"
            f"distribution.listener.interface = 127.0.0.1\n{config}\n"
        )
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "prao@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "absent"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
            # Timeouts are looked for twice a second, not once a minute; and idle schedulers do not spin.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-rabbit channel_tick_interval 500 +S 1 +sbwt none",
        }

    def __enter__(self):
        # Left to itself, RabbitMQ would start epmd as a daemon.
        self._epmd = Tethered([program("epmd")], env=self._env, log=self._folder / "epmd.log")
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        self._epmd.kill()

    def start(self):
        log = self._folder / "console.log"
        self._server = Tethered([self._program], env=self._env, cwd=self._folder, log=log)
        until(self._answers, timeout=150)
        return self

    def kill(self):
        if self._server:
            self._server.kill()

    def _answers(self):
        assert self._server.running, self._server.log.read_text()
        with kombu.Connection(self.url) as link, suppress(*link.connection_errors):
            return link.connect()
