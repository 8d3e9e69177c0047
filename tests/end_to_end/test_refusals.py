def refusal(site, *arguments, code=1, **options):
    done = site.run(*arguments, **options)
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    assert done.stderr.lower().count("error:") == 1, done.stderr
    assert "Traceback" not in done.stderr
    assert "failed: " not in done.stderr
    return done.stderr


def test_each_mistake_gets_one_clear_error_and_changes_nothing(site):
    site.serve()
    site.apply("a", auto_start_backlog_tasks=False)
    good = site.project_file("a", "b").read_text()
    before = site.events()

    for text, words in (
        (good + "  oops: [\n", "stdin:"),
        (good.replace("approvals", "aprovals"), "approvals"),
        (site.project_file("b", {"title": "c", "agent": "nobody"}).read_text(), "nobody"),
        (site.project_file("b", repository={"url": str(site.scripts)}).read_text(), "not a git repository"),
        (site.project_file("b", repository={"url": ".", "branch": "trunk"}).read_text(), "trunk"),
    ):
        assert words in refusal(site, "apply", "-f", "-", stdin=text)
    for command, words in {
        "apply -f missing.yaml": "No such file",
        "spectask get spt_nope": 'no card "spt_nope"',
        "spectask start 99": 'no card "99"',
        "logs 99": 'no card "99"',
        "spectask board -p tset": 'did you mean "test"',
        "spectask board --status nope": "is not a status",
        "spectask create --prompt x --depends-on 99": 'no card "99"',
        f"spectask create --prompt x -n {'x' * 501}": "the limit is 500",
        "spectask approve 1": "is in backlog, so there is no spec to approve",
        "spectask diff 1": "no finished work",
        "spectask move 1 sideways": "no column or status",
        "serve --port 0": "already running",
    }.items():
        assert words in refusal(site, *command.split())
    assert "Missing argument" in refusal(site, "spectask", "get", code=2)
    assert site.events() == before


def test_it_is_the_same_with_no_service(site):
    assert "no card" in refusal(site, "spectask", "stop", 1)
    assert "HELIX_WORKERS" in refusal(site, "serve", "--port", 0, HELIX_WORKERS="many")
    assert site.events() == []
