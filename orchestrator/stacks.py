"""The stacks that a repository uses, and the usual commands to install and check each.

Only files are read: the folder may be an agent's worktree, where running git or a build tool is not safe.
"""

import itertools
import json
import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct
from msgspec.structs import replace

NOT_SOURCE = {"node_modules", "vendor", "third_party", "target", "dist", "build", "venv", "site-packages"}
NOT_PACKAGES = NOT_SOURCE | {"doc", "docs", "example", "examples", "fixtures", "test", "testdata", "tests"}
NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini")
TEST_GROUPS = ("dev", "test", "tests", "testing")

_TOOL_FOLDERS = ("node_modules/.bin", ".venv/bin")
_LEFTHOOK_FILE = re.compile(r"\.?lefthook\.(ya?ml|toml|jsonc?)")
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")


class Stack(Struct, frozen=True):
    """`folder` is relative to the repository, and both commands run in it. Either may be empty."""

    name: str
    folder: Path
    install: str
    check: str
    installed: str = ""
    """A path in `folder` that shows that `install` has run. Empty if `check` can do without."""
    in_place: str = ""
    """Stands in for `check` in the user's own checkout, where nothing may be installed or left behind."""


def find_stacks(folder: Path) -> list[Stack]:
    places = [folder]
    for child in _package_folders(folder):
        places += [child, *_package_folders(child)]
    found = [find(place, folder) for place in places for find in (_cargo, _node, _python, _go)]
    return [stack for stack in (_lefthook(folder), *found) if stack and (stack.install or stack.check)]


def usual_check(folder: Path) -> str:
    """First installs what the check needs and does not find, so it works in a bare worktree too."""
    stacks = find_stacks(folder)
    if not (check := check_script(stacks)):
        return ""
    missing = [_if_missing(stack) for stack in stacks if stack.installed and _is_needed(stack, stacks)]
    return "\n".join([*missing, check])


def usual_fetch(folder: Path) -> str:
    """Gets all that `usual_check` would download, so that it can then run with no network."""
    stacks = find_stacks(folder)
    return "\n".join(_if_missing(stack) for stack in stacks if stack.install and _is_needed(stack, stacks))


def check_in_place(folder: Path) -> str:
    """For the user's own checkout. Lefthook counts only where it is installed."""
    stacks = find_stacks(folder)
    path = os.pathsep.join([*(str(folder / tools) for tools in _TOOL_FOLDERS), *os.get_exec_path()])
    usable = [stack for stack in stacks if stack.name != "lefthook" or shutil.which("lefthook", path=path)]
    return check_script(
        [replace(stack, check=stack.check and (stack.in_place or stack.check)) for stack in usable]
    )


def install_script(stacks: list[Stack]) -> str:
    return "\n".join(_within(stack, stack.install) for stack in stacks if stack.install)


def check_script(stacks: list[Stack]) -> str:
    """Takes it that `install_script` has run."""
    chosen = [stack for stack in stacks if stack.name == "lefthook"] or stacks
    return "\n".join(_within(stack, stack.check) for stack in chosen if stack.check)


def _if_missing(stack: Stack) -> str:
    install = _within(stack, stack.install)
    if not stack.installed:
        return install
    return f"[ -e {shlex.quote(f'./{stack.folder / stack.installed}')} ] || {install}"


def _is_needed(stack: Stack, stacks: list[Stack]) -> bool:
    return any(
        other.name == "lefthook" or (other.name == stack.name and other.folder.is_relative_to(stack.folder))
        for other in stacks
        if other.check
    )


def _within(stack: Stack, command: str) -> str:
    if stack.folder.parts:
        return f"(cd {shlex.quote(f'./{stack.folder}')} && {command})"
    # `sh -e` carries on after a failure on the left of `&&`, but not after a failed subshell.
    return f"({command})" if " && " in command else command


def _lefthook(root: Path) -> Stack | None:
    files = [*root.glob("*lefthook.*"), *root.glob(".config/lefthook.*")]
    configured = (_read(file, str) or "" for file in files if _LEFTHOOK_FILE.fullmatch(file.name))
    if not any(re.search(r"^[^#\n]*pre-commit", text, re.MULTILINE) for text in configured):
        return None
    run = "lefthook run pre-commit"
    used = ((root / "package.json").is_file(), _has_python_manifest(root))
    if path := "".join(f"$PWD/{folder}:" for folder in itertools.compress(_TOOL_FOLDERS, used)):
        run = f'PATH="{path}$PATH" {run}'
    # Nothing is staged in a verify tree, and its hooks folder is that of the user's repository.
    check = f"{run} --all-files --no-auto-install"
    return Stack("lefthook", Path(), "", check, in_place=f"{run} --no-auto-install")


def _cargo(folder: Path, root: Path) -> Stack | None:
    if not (folder / "Cargo.toml").is_file():
        return None
    for parent in _parents(folder, root):
        workspace = _at(_read(parent / "Cargo.toml", tomllib.loads), "workspace")
        excluded = _strings(_at(workspace, "exclude"))
        if workspace is not None and not any(folder.is_relative_to(parent / path) for path in excluded):
            return None
    check = "cargo check --workspace"
    in_place = check
    if not (folder / "target").is_dir():
        in_place = f'CARGO_TARGET_DIR="${{CARGO_TARGET_DIR:-$HOME/.cache/helix-cargo}}" {check}'
    locked = (folder / "Cargo.lock").exists()
    in_place = f"{in_place} --locked" if locked else f"(trap 'rm -f Cargo.lock' EXIT; {in_place})"
    return Stack("cargo", folder.relative_to(root), "cargo fetch", check, in_place=in_place)


def _go(folder: Path, root: Path) -> Stack | None:
    # `./...` stops at a module's edge, also under a go.work, so each module is a stack.
    if not (folder / "go.mod").is_file():
        return None
    return Stack("go", folder.relative_to(root), "go mod download", "go test ./...")


def _node(folder: Path, root: Path) -> Stack | None:
    if not (folder / "package.json").is_file():
        return None
    home = next((p for p in _parents(folder, root) if _is_member(folder, p, _node_workspaces(p))), folder)
    if home != folder and _has_test_script(home):
        return None
    package = _read(home / "package.json", json.loads)
    declared = str(_at(package, "packageManager")).partition("@")[0]
    locked = next((tool for lock, tool in NODE_LOCKS.items() if (home / lock).is_file()), "npm")
    tool = declared if declared in ("npm", *NODE_LOCKS.values()) else locked
    # CI keeps test runners out of watch mode. `bun test` would be bun's own runner, not the script.
    check = f"CI=true {tool} {'run test' if tool == 'bun' else 'test'}" if _has_test_script(folder) else ""
    if home != folder:
        return Stack(tool, folder.relative_to(root), "", check)
    install = f"{tool} install"
    if tool == "npm":
        install = "npm ci" if (folder / "package-lock.json").is_file() else "npm install --no-package-lock"
    if "lefthook" in str(package):
        # Its postinstall script would otherwise write hooks into the user's repository.
        install = f"CI=true {install}"
    return Stack(tool, folder.relative_to(root), install, check, "node_modules")


def _node_workspaces(folder: Path) -> list[str]:
    declared = _at(_read(folder / "package.json", json.loads), "workspaces")
    for_pnpm = _read(folder / "pnpm-workspace.yaml", yaml.safe_load)
    return _strings(declared) + _strings(_at(declared, "packages")) + _strings(_at(for_pnpm, "packages"))


def _has_test_script(folder: Path) -> bool:
    script = _at(_read(folder / "package.json", json.loads), "scripts", "test")
    return isinstance(script, str) and bool(script.strip()) and "no test specified" not in script


def _python(folder: Path, root: Path) -> Stack | None:
    declared = _has_python_manifest(folder)
    if (folder != root and not declared) or any(_is_uv_member(folder, p) for p in _parents(folder, root)):
        return None
    tested, projects = _python_tests(folder)
    if not (declared or tested):
        return None
    project = _read(folder / "pyproject.toml", tomllib.loads)
    extras = [name for name in TEST_GROUPS if _at(project, "project", "optional-dependencies", name)]
    groups = [name for name in TEST_GROUPS if _at(project, "dependency-groups", name)]
    if (folder / "uv.lock").is_file() or _at(project, "tool", "uv") is not None:
        options = ["--all-packages"] if _at(project, "tool", "uv", "workspace") else []
        options += [f"--extra={name}" for name in extras] + [f"--group={name}" for name in groups]
        name, install, installed = "uv", shlex.join(["uv", "sync", *options]), ""
        # `--with` would otherwise fetch it during the check, which may have no network.
        install += " && uv pip install -q pytest" if tested else ""
        python = shlex.join(["uv", "run", *options, "--with=pytest", "python"])
    elif (folder / "poetry.lock").is_file() or _at(project, "tool", "poetry") is not None:
        # Poetry would otherwise leave an environment in its cache for every worktree.
        install = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
        install += "".join(f" --extras={name}" for name in extras)
        install += " && .venv/bin/python -m pip install -q pytest" if tested else ""
        name, python, installed = "poetry", ".venv/bin/python", ".venv/bin/pytest" if tested else ".venv"
    else:
        install = _pip_install(folder, project, extras, groups, tested=tested)
        name, python, installed = "python", ".venv/bin/python", ".venv/bin/pytest" if tested else ".venv"
    ignored = "".join(f" {shlex.quote(f'--ignore={path}')}" for path in projects)
    check = f"{python} -m pytest{ignored}" if tested else ""
    at_hand = ".venv/bin/python" if (folder / ".venv/bin/pytest").exists() else "python3"
    in_place = f"PYTHONDONTWRITEBYTECODE=1 {at_hand} -m pytest -p no:cacheprovider{ignored}"
    return Stack(name, folder.relative_to(root), install, check, installed, in_place)


def _pip_install(folder: Path, project: Any, extras: list[str], groups: list[str], *, tested: bool) -> str:
    wanted = []
    if (folder / "setup.py").is_file() or _at(project, "build-system") or _is_src_layout(folder, project):
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        # An application with no build system often cannot be installed, but its dependencies can.
        wanted += _strings(_at(project, "project", "dependencies"))
        for name in extras:
            wanted += _strings(_at(project, "project", "optional-dependencies", name))
    for name in groups:
        wanted += _strings(_at(project, "dependency-groups", name))
    forms = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")
    for file in ("requirements.txt", *(form.format(name) for name in TEST_GROUPS for form in forms)):
        if (folder / file).is_file():
            wanted += ["-r", file]
    if tested and "pytest" not in wanted:
        wanted.append("pytest")
    install = f" && .venv/bin/python -m pip install -q {shlex.join(wanted)}" if wanted else ""
    return f"python3 -m venv .venv{install}"


def _is_src_layout(folder: Path, project: Any) -> bool:
    return _at(project, "project") is not None and (folder / "src").is_dir()


def _has_python_manifest(folder: Path) -> bool:
    return any((folder / name).is_file() for name in PYTHON_MANIFESTS)


def _is_uv_member(folder: Path, home: Path) -> bool:
    workspace = _at(_read(home / "pyproject.toml", tomllib.loads), "tool", "uv", "workspace")
    excluded = [f"!{pattern}" for pattern in _strings(_at(workspace, "exclude"))]
    return _is_member(folder, home, _strings(_at(workspace, "members")) + excluded)


def _python_tests(folder: Path) -> tuple[bool, list[Path]]:
    """Whether the folder has tests of its own, and the other Python projects inside it."""
    tested, projects = False, []
    for place, children, files in os.walk(folder):
        here = Path(place)
        inside = here.relative_to(folder)
        own = not inside.parts or not set(PYTHON_MANIFESTS) & set(files) or _is_uv_member(here, folder)
        if own or inside.name in ("test", "tests"):
            tested = tested or any(map(_TEST_FILE.fullmatch, files))
            children[:] = sorted(name for name in children if _is_source(here / name))
        else:
            projects.append(inside)
            children.clear()
    return tested, projects


def _package_folders(folder: Path) -> list[Path]:
    _, children, _ = next(os.walk(folder), ("", [], []))
    return [
        folder / name for name in sorted(children) if name not in NOT_PACKAGES and _is_source(folder / name)
    ]


def _is_source(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in NOT_SOURCE or not os.access(folder, os.R_OK | os.X_OK):
        return False
    # A submodule's files are not in a fresh worktree.
    return not (folder.is_symlink() or (folder / ".git").exists() or (folder / "pyvenv.cfg").exists())


def _parents(folder: Path, root: Path) -> Iterator[Path]:
    return (root / parent for parent in folder.relative_to(root).parents)


def _is_member(folder: Path, home: Path, patterns: list[str]) -> bool:
    path = folder.relative_to(home).as_posix()

    def matches(pattern: str) -> bool:
        glob = re.escape(os.path.normpath(pattern)).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
        return re.fullmatch(glob, path) is not None

    return any(map(matches, patterns)) and not any(matches(p[1:]) for p in patterns if p.startswith("!"))


def _read(file: Path, parse: Callable[[str], Any]) -> Any:
    """None for a manifest that is missing or broken: its own tool explains that better."""
    try:
        return parse(file.read_text(encoding="utf-8-sig")) if file.is_file() else None
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        return None


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
