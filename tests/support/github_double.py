"""GitHub, serving a real git repository under any name.

with GitHubDouble(repo) as github:      # a GitRepo
    github.pulls[7] = (base, head)      # commit ids; set it again for a push
    ...github.settings...
    github.reviews, github.line_comments, github.comments
"""

import re
from itertools import count

from tests.support.openapi_double import OpenApiDouble, Reply, serves

REPO = "/repos/{owner}/{repo}"
PULL, ISSUE = REPO + "/pulls/{pull_number}", REPO + "/issues/{issue_number}"
REVIEW, COMMENT = f"POST {PULL}/reviews", f"POST {ISSUE}/comments"
CONTENT, COMPARE = f"GET {REPO}/contents/{{path}}", f"GET {REPO}/compare/{{basehead}}"
COMMIT, ARCHIVE = f"GET {REPO}/commits/{{ref}}", f"GET {REPO}/tarball/{{ref}}"
US = {"login": "prao-bot", "type": "User"}
NOT_FOUND = Reply(404, {"message": "Not Found"})
_STATUS = {"A": "added", "D": "removed", "R": "renamed", "M": "modified", "T": "changed"}


class GitHubDouble(OpenApiDouble):
    document, undocumented = "github", ("GET /user", CONTENT, COMPARE, COMMIT, ARCHIVE)

    def __init__(self, repo=None):
        super().__init__()
        self.repo, self.pulls, self._ids = repo, {}, count(1)
        self.reviews, self.line_comments, self.comments = [], [], []
        self.from_fork = False
        self.settings = {"github_url": self.url, "github_token": "not-a-token"}

    def answer(self, method, target, headers, content):
        start, contents, path = target.partition("/contents/")  # the one parameter that holds slashes
        return super().answer(method, start + contents + path.replace("/", "%2F"), headers, content)

    def turn_away(self, request):
        if request.headers.get("authorization") != "Bearer not-a-token":
            return Reply(401, {"message": "Bad credentials"})
        number = request.path.get("pull_number") or request.path.get("issue_number")
        return number and int(number) not in self.pulls and NOT_FOUND

    def reply(self, comment, body, association="MEMBER"):
        """A person answers a line comment."""
        said = {"body": body, "in_reply_to_id": comment["id"], "author_association": association}
        self._keep(self.line_comments, comment["number"], said | {"user": {"login": "ann", "type": "User"}})

    @serves("GET /user")
    def user(self, _):
        return US

    @serves(f"GET {PULL}")
    def pull(self, request):
        base, head = self.pulls[int(request.path["pull_number"])]
        ours, theirs = {"id": 1}, {"id": 2 if self.from_fork else 1}
        ends = {"base": {"sha": base, "repo": ours}, "head": {"sha": head, "repo": theirs}}
        return {"state": "open", "title": "Change", "body": None, **ends}

    @serves(f"GET {PULL}/files")
    def files(self, request):
        return self._page(request, self._entries(*self.pulls[int(request.path["pull_number"])]))

    @serves(COMPARE)
    def compare(self, request):
        ends = request.path["basehead"].split("...")
        fork = self.repo.git("merge-base", *ends).decode().strip()
        return {"files": self._entries(*ends), "merge_base_commit": {"sha": fork}}

    @serves(ARCHIVE)
    def archive(self, request):
        return Reply(200, self.repo.git("archive", "--format=tar.gz", "--prefix=top/", request.path["ref"]))

    @serves(COMMIT)
    def commit(self, request):
        return {"files": self._entries(request.path["ref"] + "^", request.path["ref"])}

    @serves(CONTENT)
    def content(self, request):
        return Reply(200, self.repo.git("cat-file", "blob", f"{request.query['ref']}:{request.path['path']}"))

    @serves(f"GET {PULL}/reviews")
    def list_reviews(self, request):
        return self._page(request, _of(self.reviews, request.path["pull_number"]))

    @serves(f"GET {PULL}/comments")
    def list_line_comments(self, request):
        return self._page(request, _of(self.line_comments, request.path["pull_number"]))

    @serves(f"GET {ISSUE}/comments")
    def list_comments(self, request):
        return self._page(request, _of(self.comments, request.path["issue_number"]))

    @serves(COMMENT)
    def comment(self, request):
        return Reply(201, self._keep(self.comments, request.path["issue_number"], request.body))

    @serves(REVIEW)
    def review(self, request):
        number, comments = int(request.path["pull_number"]), request.body.get("comments", [])
        entries = self._entries(self.pulls[number][0], request.body["commit_id"]) if comments else []
        patches = {entry["filename"]: entry.get("patch", "") for entry in entries}
        if not all(_shows(patches.get(each["path"], ""), each["side"], each["line"]) for each in comments):
            return Reply(422, {"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]})
        for comment in comments:
            self._keep(self.line_comments, number, comment)
        return self._keep(self.reviews, number, request.body)

    def _keep(self, posts, number, post):
        id = next(self._ids)
        posts.append({"id": id, "number": int(number), "user": US, "html_url": f"{self.url}/{id}"} | post)
        return posts[-1]

    def _page(self, request, items):
        size, page = int(request.query.get("per_page", 30)), int(request.query.get("page", 1))
        more = {"Link": f'<{self.url}/?page={page + 1}>; rel="next"'} if page * size < len(items) else {}
        return Reply(200, items[(page - 1) * size : page * size], more)

    def _entries(self, base, head):
        diff = ("diff", "--find-renames", f"{base}...{head}")
        words = iter(self.repo.git(*diff, "--name-status", "-z").decode().split("\0"))
        entries = []
        for section in re.split(r"(?m)^diff --git ", self.repo.git(*diff).decode(errors="replace"))[1:]:
            status = _STATUS[next(words)[0]]
            entry = {"status": status} | ({"previous_filename": next(words)} if status == "renamed" else {})
            _, start, hunks = section.partition("\n@@")
            entry |= {"filename": next(words), "changes": len(re.findall(r"\n[-+]", hunks))}
            entries.append(entry | ({"patch": "@@" + hunks.removesuffix("\n")} if start else {}))
        return entries


def _of(posts, number):
    return [post for post in posts if post["number"] == int(number)]


def _shows(patch, side, line):
    hunks = re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", patch)
    spans = [hunk[:2] if side == "LEFT" else hunk[2:] for hunk in hunks]
    return any(int(start) <= line < int(start) + int(length or 1) for start, length in spans)
