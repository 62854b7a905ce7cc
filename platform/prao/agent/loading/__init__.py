"""Agents as folders: reading, checking and starting one."""

from prao.agent.loading.catalog import Catalog, load_catalog
from prao.agent.loading.examples import Example, examples
from prao.agent.loading.loader import LoadedAgent
from prao.agent.loading.scaffold import scaffold

__all__ = ["Catalog", "Example", "LoadedAgent", "examples", "load_catalog", "scaffold"]
