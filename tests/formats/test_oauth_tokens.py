"""A token file as it was first stored. If it did not open, everyone would have to sign in again."""

import shutil
from pathlib import Path

from prao.connectors.oauth import OAuth


def test_a_stored_refresh_token_is_the_one_that_renews(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("data_folder-1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(OAuth, "_request", lambda _, refresh: {"access_token": f"for-{refresh}"})
    login = OAuth(token_url="https://login.example/token", client_id="app", refresh_token="refresh-1")

    assert login.log_in(tmp_path, str) == "for-refresh-2"
