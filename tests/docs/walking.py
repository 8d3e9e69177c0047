"""Follows a page as its reader would: each block in order, with a wait for the agents after each."""

import subprocess

import yaml

from tests.cockpit import well_behaved
from tests.docs.manual import ROOT, blocks
from tests.harness import eventually

_AT_REST = ("gate", "failed", "dependency")


class Reader:
    def __init__(self, site):
        self.site, self.file = site, site.repo / "project.yaml"
        self.agent = yaml.safe_load(site.project_file().read_text())["spec"]["agent"]
        site.put_helix_on_the_path()
        (site.folder / "bin/chmod").symlink_to("/bin/chmod")
        well_behaved(site)

    def follow(self, page):
        """All that the page's `sh` blocks printed. A `yaml` block goes under `spec` in the project file."""
        printed = ""
        for language, text in blocks(ROOT / "docs" / page):
            if language == "yaml":
                self._edit(yaml.safe_load(text))
            elif text == "helix serve\n":
                self.site.serve()
            elif language == "sh":
                printed += self.type(text)
            self.wait()
        return printed

    def type(self, shell):
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", shell],
            cwd=self.site.repo,
            env=self.site.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{shell}\n{done.stdout}\n{done.stderr}"
        if "helix init" in shell:
            self._edit({"agent": self.agent})
        return done.stdout

    def wait(self):
        """Until every card is done, or waits for a person or for another card."""
        if self.site.service and self.site.call("projects.listing"):
            eventually(lambda: all(map(self._rests, self.site.cards("repo").values())), every=0.1)

    def _rests(self, card):
        return card["status"] == "done" or self.site.call("why.explain", card=card["id"])["cause"] in _AT_REST

    def _edit(self, keys):
        document = yaml.safe_load(self.file.read_text())
        document["spec"] |= keys
        self.file.write_text(yaml.safe_dump(document))
