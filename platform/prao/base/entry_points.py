"""Finding the plug-ins that installed packages, prao among them, offer through entry points."""

from importlib.metadata import entry_points
from typing import Any

from prao.base.errors import InvalidInput, described


def plugin_names(group: str) -> list[str]:
    return sorted(entry_points(group=group).names)


def load_plugin(group: str, name: str) -> Any:
    """Import what the entry point leads to. No package can take a name that prao itself uses."""
    points = list(entry_points(group=group, name=name))
    points = [point for point in points if point.dist and point.dist.name == "prao"] or points
    if not points:
        raise InvalidInput(f'No installed package has "{name}" in {group}. Install the one that does.')
    if len(points) > 1:
        rivals = " and ".join(sorted(point.value for point in points))
        raise InvalidInput(f'Both {rivals} are installed as "{name}" in {group}. Uninstall one.')
    try:
        return points[0].load()
    except Exception as error:
        why = described(error)
        raise InvalidInput(f'"{name}" in {group} cannot be imported. {why}') from error


def make_plugin(group: str, name: str, base: type) -> Any:
    """An instance of the entry point's class, which must derive from `base`."""
    found = load_plugin(group, name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InvalidInput(f'"{name}" in {group} must lead to a subclass of prao.plugins.{base.__name__}.')
    return found()


def store_opener(group: str, url: str | None, *, server: str, embedded: str) -> Any:
    """The plug-in that is named for the URL's scheme, or else `server`. With no URL, `embedded`."""
    if not url:
        return load_plugin(group, embedded)
    scheme = url.partition("://")[0].lower()
    return load_plugin(group, scheme if scheme != embedded and scheme in plugin_names(group) else server)
