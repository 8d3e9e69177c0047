import os
import random
from pathlib import Path

import msgspec
import pytest
import yaml

from events.config import (
    AgentConfig,
    Approvals,
    Budget,
    Gate,
    Limits,
    ProjectConfig,
    RepositoryConfig,
    Runtime,
    Startup,
)
from events.errors import HelixError
from events.values import Priority
from orchestrator.domain.drafts import Draft
from orchestrator.project_file.reading import ProjectFile, read_project_file

FOLDER = Path("/projects/shop")
HEAD = "metadata: {name: shop}\nspec:\n"
FULL = """\
apiVersion: helix.ml/v1alpha1
kind: Project
metadata:
  name: café
spec:
  description: A small shop
  guidelines: |
    Test it.
    Keep it small.
  technologies: [React, Go]
  repositories:
    - {url: ../repo, default_branch: trunk, primary: true}
  startup: {install: npm ci, start: npm start, wait_seconds: 5}
  auto_start_backlog_tasks: true
  kanban:
    wip_limits: {planning: 0, landing: 1}
  approvals: {spec: auto}
  verify: make test
  verify_timeout_seconds: 60
  budget: {card_usd: 2.5, daily_tokens: 1_000_000}
  agent: {runtime: codex, model: small, credentials: subscription, timeout_seconds: 90}
  agents:
    - {runtime: command, command: [python3, ./agent.py, "", --fast], silence_seconds: 9}
  tasks:
    - {key: api, title: Add the endpoint, priority: high, labels: [bug, ui], agent: command, type: bug}
    - {title: Use it, description: "In the cart", just_do_it: true, depends_on: [Add the endpoint, api]}
"""


def read(text, folder=FOLDER):
    return read_project_file(text, source="p.yaml", folder=folder)


def spec(*lines, folder=FOLDER):
    return read(HEAD + "".join(f"  {line}\n" for line in lines), folder)


def refusal(text, folder=FOLDER):
    with pytest.raises(HelixError) as caught:
        read(text, folder)
    assert caught.value.hint
    return f"{caught.value.message} | {caught.value.hint}"


def test_every_key_reaches_the_settings():
    project = read(FULL)
    assert project.config == ProjectConfig(
        name="café",
        description="A small shop",
        guidelines="Test it.\nKeep it small.",
        technologies=("React", "Go"),
        repositories=(RepositoryConfig("/projects/repo", "trunk"),),
        agents=(
            AgentConfig("codex", Runtime.CODEX, model="small", subscription=True, timeout_seconds=90),
            AgentConfig(
                "command",
                Runtime.COMMAND,
                ("python3", "/projects/shop/agent.py", "", "--fast"),
                silence_seconds=9,
            ),
        ),
        startup=Startup("npm ci", "npm start", 5),
        auto_start=True,
        limits=Limits(planning=0, landing=1),
        approvals=Approvals(spec=Gate.AUTO),
        budget=Budget(card_usd=2.5, daily_tokens=1_000_000),
        verify="make test",
        verify_timeout_seconds=60,
    )
    assert project.tasks == (
        Draft("Add the endpoint", "", "api", Priority.HIGH, "bug", ("bug", "ui"), agent="command"),
        Draft("Use it", "In the cart", just_do_it=True, depends_on=("api",)),
    )
    assert project.notices == ()
    assert msgspec.json.decode(msgspec.json.encode(project), type=ProjectFile) == project


@pytest.mark.parametrize(
    "text",
    [
        "metadata: {name: shop}",
        "spec: {name: shop}",
        HEAD + "  tasks:\n    -\n  agent:\n  kanban: {wip_limits: }\n  verify:\n  budget: ~\n",
    ],
)
def test_a_name_is_enough(text):
    assert read(text) == ProjectFile(ProjectConfig("shop"), (), ())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FULL,
        FULL.replace("\n", "\r\n"),
        f"---\n{FULL}---\n",
        FULL.replace("café", "cafe\u0301"),
        FULL.replace(": true", ': "True"').replace(": 60", ': "60"'),
        FULL.replace("high", "HIGH").replace("codex", "Codex_CLI"),
        FULL.replace("[React, Go]", "React, Go").replace("[Add the endpoint, api]", "api"),
        FULL.replace('[python3, ./agent.py, "", --fast]', "python3 ./agent.py '' --fast"),
        FULL.replace("title: Use it", 'title: "Use\\n\\t it "'),
        FULL.replace("default_branch", "branch").replace("../repo", "/projects/repo/"),
        FULL.replace("{spec: auto}", "{<<: &gates {spec: human}, spec: auto}"),
    ],
    ids=range(11),
)
def test_other_ways_to_save_or_type_a_file_mean_the_same(text):
    assert read(text) == read(FULL)


@pytest.mark.parametrize("title", ["1.10", "no", "2027-01-02", "007", "1e3", "12:30", "0x1F"])
def test_a_title_stays_as_typed(title):
    assert spec("tasks:", f"- title: {title}").tasks[0].title == title


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("", None),
        ("false", ""),
        ("No", ""),
        ('""', ""),
        ("true", "true"),
        ("True", "true"),
        ('"false"', "false"),
        ("[make lint, make test]", "make lint\nmake test"),
    ],
)
def test_verify(written, command):
    assert spec(f"verify: {written}").config.verify == command


def test_a_path_may_start_at_home(monkeypatch):
    monkeypatch.setenv("HOME", "/people/me")
    assert spec("repository: {url: ~/shop}").config.repositories == (RepositoryConfig("/people/me/shop"),)


def test_a_linked_program_keeps_its_own_name(tmp_path):
    (tmp_path / "python").symlink_to("/bin/sh")
    project = spec("agent: {runtime: command, command: ./python -c 'a | b'}", folder=tmp_path)
    assert project.config.agents[0].command == (str(tmp_path / "python"), "-c", "a | b")


def test_what_has_no_effect_gets_a_notice():
    project = spec(
        "name: other",
        "startup: {script: a, start: b}",
        "agent:",
        "  tools: {browser: true}",
        "  system_prompt: Be brief",
        "  modle: small",
        "tasks:",
        "- title: Fix #12",
        "- title: Tidy up  # soon",
    )
    assert project.config.startup.script == "a"
    expected = {3: "spec.name", 4: "`start`", 6: "'tools'", 7: "guidelines", 8: "'model'?", 10: "comment"}
    for notice, (line, words) in zip(project.notices, expected.items(), strict=True):
        assert notice.startswith(f"p.yaml:{line}: ")
        assert words in notice


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("verfy: x", 3, "unknown key 'verfy' under `spec` | did you mean 'verify'?"),
        ("wip_limits: {}", 3, "it belongs under `kanban`"),
        ("kanban:\n  wip_limits:\n    review: -1", 5, "`review` must be at least 0"),
        ("kanban: {wip_limits: {review: 1.5}}", 3, "a whole number, not '1.5'"),
        ("budget: {card_tokens: 5.000}", 3, "a whole number"),
        ("budget: {card_usd: $5}", 3, "must be a number"),
        ("budget: {card_usd: nan}", 3, "`card_usd` must be"),
        ("budget: {card_usd: 0}", 3, "more than 0"),
        ("budget: {card_usd: 5}\nagent: {runtime: codex}", 3, "codex reports no cost"),
        ("budget: {daily_usd: 5}\ntasks: [{title: a, agent: codex}]", 3, "codex reports no cost"),
        ("auto_start_backlog_tasks: maybe", 3, "true or false"),
        ("verify: yes", 3, "is a shell command"),
        ("verify: ! grep TODO", 3, "as a tag"),
        ("verify: a\nverify: b", 4, "already set on line 3"),
        ("description: a: b", 3, "put text in quotes"),
        ("description: {a: b}", 3, "must be text"),
        ('description: "a\\0"', 3, "NUL"),
        ("description: é\nguidelines: a\0", 4, "U+0000"),
        ("description: \udce9", 3, "not UTF-8"),
        ("description:\xa0a\nverify: b", 3, "no-break space"),
        ("description: " + "a" * 100_001, 3, "longer than 100,000 characters"),
        ("description: &a [*a]", 3, "no finished anchor"),
        ("description: " + "[" * 30 + "]" * 30, 3, "nested"),
        ("description: " + "[" * 100_000, 3, "nest"),
        ("approvals: {spec: agent, reviewer: codx}", 3, "did you mean 'codex'?"),
        ("budget: {card_usd: 5}\napprovals: {reviewer: codex}", 3, "never stop it as the reviewer"),
        ("approvals: {spec: humen}", 3, "did you mean 'human'?"),
        ("repository: ../repo", 3, "a group of keys"),
        ("repository: {url: ' '}", 3, "`url` is missing"),
        ("repository: {url: 'https://me:secret@example.com/a.git'}", 3, "password"),
        ("repository: {url: 'ext::program'}", 3, "no URL that Helix can clone"),
        ("repository: {url: a, branch: b, default_branch: c}", 3, "different branches"),
        ("repository: {url: a}\nrepositories: [{url: b}]", 4, "cannot specify both"),
        ("repositories: [{url: a}, {url: b}]", 3, "exactly one repository must"),
        ("repositories:\n- {url: a, primary: true}\n- {url: b, primary: true}", 5, "only one repository may"),
        ("agent: {runtime: claud_code}", 3, "did you mean 'claude_code'?"),
        ("agent: {runtime: zed_agent}", 3, "cannot run the runtime"),
        ("agent: {runtime: command}", 3, "needs a program"),
        ("agent: {command: ./a}", 3, "set `runtime: command`"),
        ("agent: {runtime: command, command: a && b}", 3, "not run by a shell"),
        ("agent: {runtime: command, command: a 'b}", 3, "cannot be split"),
        ("agent: {runtime: command, command: " + "a" * 100_001 + "}", 3, "longer than"),
        ("agents:\n- {model: a}\n- {model: b}", 5, "two agents are named 'claude'"),
        ("tasks:\n- title: a\n- description: b", 5, "`title` is missing"),
        ("tasks:\n- Add a cart", 4, "each item of `tasks`"),
        ("tasks:\n- title: " + "a" * 501, 4, "longer than 500"),
        ("tasks:\n- {title: a, priority: urgent}", 4, "critical, high, medium, low"),
        ("tasks:\n- {title: a, agent: codx}", 4, "did you mean 'codex'?"),
        ("tasks:\n- {title: a}\n- {title: a}", 5, "line 4 is also titled 'a'"),
        ("tasks:\n- {title: a, key: k}\n- {title: b, key: k}", 5, "already names the task on line 4"),
        ("tasks:\n- {title: a, key: k}\n- {title: k}", 5, "already names"),
        ("tasks:\n- title: cart\n- title: b\n  depends_on:\n  - cart\n  - carts", 8, "did you mean 'cart'?"),
        ("tasks:\n- {title: a, key: k, depends_on: a}", 4, "cannot depend on itself"),
        ("tasks:\n- {title: a, key: k}\n- {title: a, key: l}\n- {title: b, depends_on: a}", 6, "2 tasks"),
        ("tasks:\n- {title: a, depends_on: b}\n- {title: b, depends_on: a}", 4, "'a' → 'b' → 'a'"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_mistake_is_refused_with_its_line(body, line, words):
    message = refusal(HEAD + "".join(f"  {part}\n" for part in body.split("\n")))
    assert message.startswith(f"p.yaml:{line}: ")
    assert words in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing\n", "1: the file is empty"),
        ("- a\n", "1: a project file has the keys"),
        ("kind: Project\n", "1: the project has no name"),
        ("assistants: []\nkind: Agent\n", "2: cannot apply a file of kind 'Agent'"),
        ("metadata:\n\tname: a\n", "2: this line is indented with a tab"),
        (f"```yaml\n{HEAD}```\n", "1: this line is a Markdown code fence"),
        (f"{HEAD}---\n{HEAD}", "3: a second YAML document"),
        ("#" * 5_000_001, "larger than 5 MB"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_project_is_refused(text, words):
    assert words in refusal(text)


def test_a_prompt_file_follows_the_description(tmp_path):
    (tmp_path / "brief.md").write_bytes("\ufeffCafé\r\nmenu\r\n".encode())
    project = spec("tasks: [{title: a, description: Read on, prompt_file: brief.md}]", folder=tmp_path)
    assert project.tasks[0].description == "Read on\n\nCafé\nmenu"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (os.mkfifo, "there is no file"),
        (lambda path: path.write_bytes(b"caf\xe9"), "not UTF-8"),
        (lambda path: path.write_bytes(b"a\0"), "NUL"),
        (lambda path: path.write_text("a" * 100_001), "longer than 100,000"),
    ],
)
def test_an_unusable_prompt_file_is_refused(tmp_path, make, words):
    make(tmp_path / "brief.md")
    assert words in refusal(HEAD + "  tasks: [{title: a, prompt_file: brief.md}]", tmp_path)


def test_a_long_chain_is_read_and_a_long_cycle_is_refused_briefly():
    chain = HEAD + "  tasks:\n" + "".join(f"  - {{title: t{n}, depends_on: t{n + 1}}}\n" for n in range(3000))
    assert len(read(chain + "  - {title: t3000}").tasks) == 3001
    message = refusal(chain + "  - {title: t3000, depends_on: t0}")
    assert "circular dependency" in message
    assert len(message) < 200


def test_any_graph_without_a_cycle_reads_back_by_key_or_else_title():
    chance = random.Random(1)
    for _ in range(50):
        tasks, expected = [], {}
        for number in range(chance.randint(1, 12)):
            needs = chance.sample(tasks, chance.randint(0, len(tasks)))
            task = {
                "title": f"Task: {number}",
                "key": chance.choice(["", f"{number}.0"]),
                "depends_on": [chance.choice([need["key"], ""]) or need["title"] for need in needs],
            }
            expected[task["title"]] = tuple(need["key"] or need["title"] for need in needs)
            tasks.append(task)
        chance.shuffle(tasks)
        text = yaml.dump({"spec": {"name": "a", "tasks": tasks}}, Dumper=yaml.CSafeDumper)
        assert {task.title: task.depends_on for task in read(text).tasks} == expected


def test_a_damaged_file_is_read_or_refused_with_a_line_and_never_crashes():
    chance = random.Random(2)
    scraps = [*"\t\n\r :-[]{},&*!|>'\"#%?\0\\é\x85", "null", "<<: ", "---\n", "[[a]]", "{a: b}", "1e999", ""]
    refused = 0
    for _ in range(1000):
        text = FULL
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(scraps) + text[at + chance.randint(0, 8) :]
        try:
            project = read(text)
        except HelixError as error:
            assert int(error.message.split(":")[1]) >= 1
            assert error.hint
            refused += 1
        else:
            assert msgspec.json.decode(msgspec.json.encode(project), type=ProjectFile) == project
    assert 0 < refused < 1000
