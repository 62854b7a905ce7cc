"""Backups: all of one namespace in one portable file, and back."""

from prao.runtime.backups.archive import Manifest
from prao.runtime.backups.restoring import restore
from prao.runtime.backups.taking import back_up

__all__ = ["Manifest", "back_up", "restore"]
