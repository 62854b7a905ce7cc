"""Bulk actions that have been counted and shown, and wait to be confirmed."""

import secrets

from prao.base.errors import NotFound
from prao.base.values import shortened
from prao.run.bulk import BulkPlan
from prao.store.connection import Connection, unversioned, versioned
from prao.store.keys import Keys

KEPT_FOR = 3_600


def _key(keys: Keys, plan_id: str, all_tenants: bool) -> str:
    return (keys.fleet if all_tenants else keys.of)("bulk", plan_id)


def save_plan(connection: Connection, keys: Keys, plan: BulkPlan, all_tenants: bool) -> str:
    """Returns its id. A full Redis takes it too, since cancelling is a way to make room."""
    plan_id, stored = secrets.token_hex(8), versioned(plan.model_dump_json(exclude_defaults=True))
    connection.batch_over_limit([("SET", _key(keys, plan_id, all_tenants), stored, "EX", KEPT_FOR)])
    return plan_id


def read_plan(connection: Connection, keys: Keys, plan_id: str, all_tenants: bool) -> BulkPlan:
    stored = connection.call("GET", _key(keys, plan_id, all_tenants))
    if stored is None:
        raise NotFound(
            f'There is no preview "{shortened(plan_id, 80)}" here. One lasts an hour, and is confirmed in '
            "the tenant that it was made in. Make it again."
        )
    return BulkPlan.model_validate_json(unversioned(stored, "The preview"))
