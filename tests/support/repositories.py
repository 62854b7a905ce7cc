"""Real git repositories: `repo = GitRepo(tmp_path / "shop")`, then `repo.commit({"a.py": "x = 1\\n"})`."""

import os
import subprocess

from tests.support.needs import program


class GitRepo:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        who = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = [program("git"), *who, *arguments]
        return subprocess.run(command, cwd=self.folder, env=alone, check=True, capture_output=True).stdout

    def commit(self, files):
        """Text or bytes by path; None deletes. Returns the commit's id."""
        for name, content in files.items():
            path = self.folder / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change")
        return self.git("rev-parse", "HEAD").decode().strip()
