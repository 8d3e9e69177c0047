"""Cards in a large repository, whose worktrees are made from one another's files."""

from tests.harness import quick

CARDS = 6


def test_each_card_sees_only_the_base_and_the_disk_is_given_back(site):
    site.commit(
        {f"src/part{n // 50}/file{n}.py": f"value = {n}\n" for n in range(500)} | {".gitignore": "*.log\n"}
    )
    work = 'echo mine > "src/part0/$HELIX_CARD_NAME.py"; echo secret > src/part1/debug.log'
    site.script("any", "implement", f'test -z "$(git status --porcelain --ignored)" || exit 1; {work}')
    # The real command, whose exit is part of this.
    site.warm = False
    site.serve()
    site.apply(*(quick(f"c{n}") for n in range(CARDS)), limits={"implementation": 1}, verify="true")
    site.drained()

    for name in (f"c{n}" for n in range(CARDS)):
        assert (site.attempts(name, "implement"), site.changed_by(name)) == ([1], [f"src/part0/{name}.py"])
    assert site.stop() == 0
    assert list(site.home.spares.iterdir()) == []
