"""`python -m orchestrator.web.refresh_vendor` rewrites `static/vendor/` from these packages. It needs npm."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from orchestrator.web.assets import STATIC

PACKAGES = {
    "preact": "11.3.0",
    "htm": "3.1.1",
    "lucide-static": "1.94.0",
    "@fontsource-variable/inter": "6.0.3",
}
FONT = "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2"
MODULES = {
    "preact.js": "preact/dist/preact.mjs",
    "hooks.js": "preact/hooks/dist/hooks.mjs",
    "htm.js": "htm/dist/htm.mjs",
}
ICONS = """
archive archive-arrow-up arrow-left bell bot chart-line check chevron-down chevron-left chevron-right
chevron-up chevrons-up circle-check circle-x clock copy equal external-link file-diff file-text hourglass info
kanban keyboard link list-filter lock log-out message-square monitor moon paperclip pause pencil play plus
rotate-ccw rotate-ccw-clock search square square-check sun terminal trash x
arrow-down-to-line arrow-up-to-line
"""


def refresh() -> None:
    vendor = STATIC / "vendor"
    with tempfile.TemporaryDirectory() as folder:
        wanted = [f"{name}@{version}" for name, version in PACKAGES.items()]
        quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"]
        subprocess.run(["npm", "install", "--prefix", folder, *quiet, *wanted], check=True)
        installed = Path(folder, "node_modules")
        for name, source in MODULES.items():
            # A bare name needs an inline import map, which the content security policy forbids.
            code = (installed / source).read_text("utf-8").replace('from"preact"', 'from"./preact.js"')
            (vendor / name).write_text(re.sub(r"//# sourceMappingURL=.*\n?", "", code), "utf-8")
        (vendor / "inter.woff2").write_bytes((installed / FONT).read_bytes())
        shapes = json.loads((installed / "lucide-static/icon-nodes.json").read_text("utf-8"))
        icons = "".join(f"  {json.dumps(name)}: {json.dumps(shapes[name])},\n" for name in ICONS.split())
        (vendor / "icons.js").write_text(f"export default {{\n{icons}}};\n", "utf-8")
        licences = (
            f"== {name} {version} ==\n\n{(installed / name / 'LICENSE').read_text('utf-8')}"
            for name, version in PACKAGES.items()
        )
        (vendor / "LICENSES.txt").write_text("\n".join(licences), "utf-8")


if __name__ == "__main__":
    refresh()
