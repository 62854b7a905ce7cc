"""Tools and tenant settings that use the Django ORM."""

import pytest

from prao import Unavailable
from prao.agent.loading.tenant_settings import settings_for
from prao.base.secrets import without_secrets
from tests.support.agent_folders import loaded, write
from tests.support.django_shop import run_in_project


def test_calls_on_many_threads_leave_no_connection_open(tmp_path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from contextlib import nullcontext
        from prao.runtime.django_setup import fresh_connections, set_up_django

        set_up_django()
        from shop.models import Account

        def count(around):
            with around():
                return Account.objects.count()

        with ThreadPoolExecutor(8) as pool:
            print(set(pool.map(count, [fresh_connections] * 50)), open_connections())
            print(pool.submit(count, nullcontext).result(), open_connections())
    """
    assert run_in_project(tmp_path, code) == ["{2} 0", "2 1"]


def test_a_tenants_settings_come_from_the_orm_with_their_secrets_marked(tmp_path):
    code = """
        from prao import Unavailable
        from prao.base.secrets import resolve, without_secrets
        from prao.agent.loading.tenant_settings import settings_for
        from tests.support.agent_folders import loaded

        definition = loaded("agents").definition
        settings = settings_for(definition, "acme")
        print(without_secrets(settings), resolve(settings, [])["shop"]["api_key"])
        try:
            settings_for(definition, "nobody")
        except Unavailable as error:
            print(error)
        print(open_connections())
    """
    settings, refusal, connections = run_in_project(tmp_path, code)
    assert settings == "{'shop': {'url': 'https://shop.example'}} key-of-acme"
    assert 'for the tenant "nobody" raised DoesNotExist' in refusal
    assert connections == "0"


def test_django_settings_that_do_not_import_are_named(tmp_path):
    with pytest.raises(AssertionError, match=r"Unavailable: Django could not be set up .*=shop\.gone"):
        run_in_project(tmp_path, "import tests.support.agent_folders as f; f.catalog_of()", "shop.gone")


def test_a_function_that_gives_no_settings_and_a_run_with_no_tenant_are_refused(tmp_path):
    definition = loaded(write(tmp_path, {"agent.yaml": "name: a\ntenant_settings: json:dumps"})).definition
    with pytest.raises(Unavailable, match="returned str"):
        settings_for(definition, "acme")
    with pytest.raises(Unavailable, match="Pass a tenant"):
        settings_for(definition, None)


def test_what_replaces_a_secret_is_a_secret_whatever_its_name(tmp_path):
    text = "name: a\ntenant_settings: json:loads\nsettings: {dsn: {env: DSN}, size: 1}"
    definition = loaded(write(tmp_path, {"agent.yaml": text})).definition
    settings = settings_for(definition, '{"dsn": "hush", "size": 2}')
    assert (without_secrets(settings), settings["dsn"].get_secret_value()) == ({"size": 2}, "hush")
