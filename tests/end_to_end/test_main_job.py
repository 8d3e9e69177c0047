def test_a_backlog_drains_by_itself(site):
    site.helix(
        "apply", "-f", site.project_file("a", {"title": "b", "depends_on": ["a"]}, verify="test -e a.txt")
    )
    assert "no service is running" in site.card("a")["queue_reason"]
    assert site.card("b")["queue_reason"] == 'Waiting for dependency "a"'

    site.serve()
    site.drained()

    assert site.landed() == [site.card("a")["id"], site.card("b")["id"]]
    assert [(run["card_name"], run["stage"]) for run in site.journal()] == [
        ("a", "spec"),
        ("a", "implement"),
        ("b", "spec"),
        ("b", "implement"),
    ]
    assert site.git("status", "--porcelain") == ""
    assert "design/tasks/000002_b/tasks.md" in site.git("ls-tree", "-r", "helix-specs")
    assert site.stop() == 0
