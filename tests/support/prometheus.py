"""A real Prometheus on loopback."""

import json
from contextlib import contextmanager, suppress

import httpx2

from prao.runtime.embedded.child_processes import Tethered
from prao.runtime.embedded.conda import conda_program
from tests.support.needs import missing
from tests.support.waiting import free_port, until


def prometheus_program():
    """conda-forge's build has no promtool, which comes with Debian's."""
    try:
        return conda_program("prometheus", "prometheus >=2.34", "prometheus")
    except Exception as error:
        missing(f"Prometheus could not be installed from conda-forge: {error}")


@contextmanager
def running_prometheus(folder, targets, every="200ms"):
    """Yields its URL. `targets` gives each job's host and port."""
    jobs = [{"job_name": job, "static_configs": [{"targets": [place]}]} for job, place in targets.items()]
    config, address = folder / "prometheus.yml", f"127.0.0.1:{free_port()}"
    config.write_text(json.dumps({"global": {"scrape_interval": every}, "scrape_configs": jobs}))
    options = {
        "config.file": config,
        "storage.tsdb.path": folder / "data",
        "web.listen-address": address,
    }
    command = [prometheus_program(), *(f"--{name}={value}" for name, value in options.items())]
    server = Tethered(command, log=folder / "prometheus.log")

    def ready():
        assert server.running, server.log.read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://{address}/-/ready", trust_env=False).is_success

    try:
        until(ready, timeout=60)
        yield f"http://{address}"
    finally:
        server.kill()
