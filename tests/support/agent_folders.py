"""Agent folders written by a test."""

from textwrap import dedent

from prao.agent.loading import load_catalog
from prao.base.settings import Settings


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        encoded = content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
        (folder / name).write_bytes(encoded)
    return folder


def catalog_of(*folders, **settings):
    return load_catalog(Settings(_env_file=None, **{"model": None} | settings), folders)


def loaded(folder, name="a", **settings):
    catalog = catalog_of(folder, **settings)
    assert name in catalog.agents, catalog.problems
    return catalog.agents[name]


def problems(folder, name="a", **settings):
    catalog = catalog_of(folder, **settings)
    assert name not in catalog.agents
    return "\n".join(catalog.problems[name]).replace(f"{folder}/", "")
