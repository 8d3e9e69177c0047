"""A site whose project is on a remote, of which the site's own repository is a person's clone."""

import os

from orchestrator.forges.finding import forge_for
from tests.harness import eventually


class Remote:
    def __init__(self, site, hosted=None):
        """With no `hosted` repository of a forge, it is a bare one reached by `file://`."""
        self.site, self.hosted = site, hosted
        site.environment["HELIX_PULL_POLL"] = "0.7"
        if hosted:
            self.url = hosted.url
            site.environment |= hosted.environment
            self._access = forge_for(hosted.url, environment=hosted.environment).git_environment()
        else:
            self.path = site.folder / "shop.git"
            site.git("clone", "--bare", ".", os.fspath(self.path))
            self.url, self._access = self.path.as_uri(), {}
        site.git("remote", "add", "origin", self.url)

    def git(self, *arguments):
        """As a person with access, which Helix must find by itself."""
        plain = self.site.environment
        self.site.environment = plain | self._access
        try:
            return self.site.git(*arguments)
        finally:
            self.site.environment = plain

    def apply(self, *tasks, **spec):
        spec = {"repository": {"url": self.url}} | spec
        if self.hosted and not self.site.service:
            # The token is in the site's environment, and not in this process's.
            self.site.helix("apply", "-f", self.site.project_file(*tasks, **spec))
        else:
            self.site.apply(*tasks, **spec)

    def fetch(self):
        """Tests poll with it, so it spares the fake GitHub's HTTP."""
        source = getattr(self.hosted, "folder", "origin")
        self.git("fetch", "--prune", source, "+refs/heads/*:refs/remotes/origin/*")

    def tip(self, branch):
        self.fetch()
        return self.git("rev-parse", f"origin/{branch}")

    def files(self, branch):
        return self.git("ls-tree", "--name-only", self.tip(branch)).split()

    def push(self, branch, files):
        self.git("switch", "--detach", self.tip(branch))
        self.site.commit(files)
        self.git("push", "origin", f"HEAD:{branch}")
        return self.git("rev-parse", "HEAD")

    def squash(self, branch):
        self.git("switch", "--detach", self.tip("main"))
        self.git("merge", "--squash", f"origin/{branch}")
        self.git("commit", "--message", "Squashed")
        self.git("push", "origin", "HEAD:main")
        return self.git("rev-parse", "HEAD")

    def proposed(self, name, times=1):
        """The card's branch, once the card has come to wait for its merge that many times."""
        eventually(lambda: len(self.site.history(name, "WorkProposed")) >= times)
        return self.site.history(name, "PullRequestChanged")[-1]["pull"]["branch"]
