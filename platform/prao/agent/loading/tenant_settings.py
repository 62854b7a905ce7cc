"""An agent's settings for one tenant, from the function that `tenant_settings` names."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any

from pydantic import SecretStr

from prao.agent.definitions import Definition
from prao.base.errors import Unavailable, described
from prao.base.secrets import secrets_by_name
from prao.runtime.django_setup import fresh_connections, import_from_working_folder


def settings_function(reference: str) -> Callable[[str], Any]:
    """Import `module:function`. Raises Unavailable."""
    import_from_working_folder()
    try:
        function: Callable[[str], Any] = resolve_name(reference)
    except (Exception, SystemExit) as error:
        raise Unavailable(
            f"{reference} cannot be imported: {described(error)}. "
            "Install its package, or start prao in the folder that holds it."
        ) from error
    if not callable(function):
        raise Unavailable(f"{reference} is not a function. Name one that takes the tenant.")
    return function


def settings_for(definition: Definition, tenant: str | None) -> dict[str, Any]:
    """The agent's settings under the tenant's own, with secrets unresolved. Raises Unavailable."""
    agent = definition.agent
    if not agent.tenant_settings:
        return agent.settings
    if tenant is None:
        raise Unavailable(f"{agent.name} takes its settings by tenant, and this run has none. Pass a tenant.")
    function = settings_function(agent.tenant_settings)
    called = f'{agent.tenant_settings} for the tenant "{tenant}"'
    try:
        with fresh_connections():
            own = function(tenant)
    except Exception as error:
        raise Unavailable(f"{called} raised {described(error)}") from error
    if not isinstance(own, Mapping):
        raise Unavailable(f"{called} returned {type(own).__name__}. Return a dict of settings.")
    return agent.settings | {
        key: _merged(agent.settings.get(key), value) for key, value in secrets_by_name(own).items()
    }


def _merged(shared: Any, own: Any) -> Any:
    if not isinstance(shared, Mapping):
        return own
    if set(shared) == {"env"}:  # what stands in for a secret is one, whatever its name
        return SecretStr(own) if isinstance(own, str) else own
    if isinstance(own, Mapping) and set(own) != {"env"}:
        return {**shared, **{key: _merged(shared.get(key), value) for key, value in own.items()}}
    return own
