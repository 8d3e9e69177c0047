from tests.aftermath import lives
from tests.harness import eventually, quick


def test_install_runs_in_card_and_verify_trees_and_stays_out_of_the_diff(site):
    site.script("a", "implement", "test -e deps/lib && succeed && echo mine > deps/mine")
    site.serve()
    install = f"mkdir -p deps; echo x > deps/lib; echo x >> README.md; pwd >> {site.scripts}/installs"
    site.apply("a", startup={"install": install}, verify="test -e deps/lib -a -e deps/mine")
    card = site.until("a", "done")
    assert site.changed_by("a") == ["a.txt", "deps/mine"]
    trees = [site.home.worktree(card["id"]), site.home.verify_tree(card["id"])]
    assert (site.scripts / "installs").read_text().split() == list(map(str, trees))
    assert "notices" not in card


def test_the_script_runs_beside_the_agent_with_a_port_and_ends_with_the_run(site):
    script = f"mkdir -p cache; sleep 300 & echo $! > {site.scripts}/pid; echo $HELIX_PORT > cache/port"
    check = 'kill -0 $(cat "$SCRIPTS/pid") && [ "$(cat cache/port)" = "$HELIX_PORT" ]'
    site.script("a", "implement", f'{check} && echo "$HELIX_PORT" > a.txt && echo whose > cache/late')
    site.serve()
    site.apply(quick("a"), startup={"script": script})
    card = site.until("a", "done")
    assert site.changed_by("a") == ["a.txt"]
    assert f"HELIX_PORT={int((site.repo / 'a.txt').read_text())}" in site.prompts("a", "implement")[0]
    server = int((site.scripts / "pid").read_text())
    assert not lives(server)

    [ref] = eventually(lambda: site.details("a").get("kept_refs"))
    assert f"{ref}: cache/late" in card["notices"][0]
    assert site.git("show", f"{ref}:cache/late") == "whose"


def test_a_script_that_never_exits_or_fails_holds_no_card_up_but_a_failed_install_does(site):
    site.serve()
    site.apply(quick("a"), startup={"script": "sleep 300", "wait_seconds": 0.1})
    assert "notices" not in site.until("a", "done")

    site.apply(quick("b"), startup={"script": "echo no database; exit 4"})
    assert "no database" in site.until("b", "done")["notices"][0]
    assert "no database" in site.prompts("b", "implement")[0]

    site.apply(quick("c"), startup={"install": "echo no registry; exit 5"})
    assert "no registry" in site.until("c", "implementation_failed")["metadata"]["error"]
    assert site.journal("c") == []
