"""A small Django project on SQLite. Django can be set up only once, so tests use it in another process."""

import os
import subprocess
import sys
from textwrap import dedent

from tests.support.agent_folders import write
from tests.support.needs import ROOT

_FILES = {
    "shop/__init__.py": "",
    "shop/settings.py": """
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}}
        DATABASES["default"]["CONN_MAX_AGE"] = None
    """,
    "shop/models.py": """
        from django.db import models

        class Account(models.Model):
            name = models.TextField(primary_key=True)
            api_key = models.TextField()
    """,
    "shop/tenants.py": """
        from shop.models import Account

        def settings(tenant):
            return {"shop": {"api_key": Account.objects.get(name=tenant).api_key}}
    """,
    "agents/a/agent.yaml": """
        name: a
        memory: false
        settings: {shop: {url: "https://shop.example", api_key: {env: SHARED_KEY}}}
        tenant_settings: shop.tenants:settings
        tools: [accounts, accounts_apart, count]
        playbook:
          steps: [{id: here, tool: accounts}, {id: apart, tool: accounts_apart}, {tool: count}]
          output: ["${steps.here.result}", "${steps.apart.result}"]
    """,
    "agents/a/tools.py": """
        from prao import tool
        from shop.models import Account

        @tool(effect="read")
        def accounts(ctx):
            key = ctx.settings["shop"]["api_key"]
            return {"key": key, "owner": Account.objects.get(api_key=key).name}

        accounts_apart = tool(effect="read", name="accounts_apart", subprocess=True)(accounts.function)

        @tool(effect="read")
        async def count():
            return await Account.objects.acount()
    """,
}
_PRELUDE = """
import gc, sqlite3, psutil
with sqlite3.connect("shop.db") as db:
    db.execute("create table shop_account (name, api_key)")
    db.execute("insert into shop_account values ('acme', 'key-of-acme'), ('zeta', 'key-of-zeta')")
db.close()
gc.disable()  # or it would close what a test means to find open

def open_connections():
    return sum(file.path.endswith("shop.db") for file in psutil.Process().open_files())
"""


def run_in_project(folder, code, module="shop.settings"):
    """What the code prints, run in the project's folder without that folder on its path."""
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": module, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-P", "-c", _PRELUDE + dedent(code)]
    done = subprocess.run(command, cwd=write(folder, _FILES), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
