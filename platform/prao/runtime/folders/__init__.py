"""Agents as folders: reading, checking and starting one."""

from prao.runtime.folders.catalog import Catalog, load_catalog
from prao.runtime.folders.jobs import Example, examples
from prao.runtime.folders.loading import LoadedAgent
from prao.runtime.folders.new import scaffold

__all__ = ["Catalog", "Example", "LoadedAgent", "examples", "load_catalog", "scaffold"]
