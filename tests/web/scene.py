"""A busy board, with a card in each state that looks different."""

import shlex

from tests.harness import gate, quick, result

LEDGER = '''"""The ledger: one expense a line."""

import csv
from pathlib import Path


def read(path: Path) -> list[dict]:
    with path.open() as file:
        return list(csv.DictReader(file))


def total(rows: list[dict]) -> float:
    return sum(float(row["amount"]) for row in rows)
'''
EXACT = LEDGER.replace("float", "Decimal").replace(
    "from pathlib", "from decimal import Decimal\nfrom pathlib"
)
SPEC = {
    "requirements": """# Export the ledger as CSV

People want their expenses in a **spreadsheet**. `spend export` writes them to standard output.

## Acceptance criteria

1. The first row names the columns.
2. Amounts keep two decimal places, as [RFC 4180](https://www.rfc-editor.org/rfc/rfc4180) allows.

| Option | Default | Meaning |
|---|---|---|
| `--since` | the first day | Leave out what is older |
| `--category` | all | Keep one category |
""",
    "design": "A new module, which `spend.cli` finds by itself.\n\n```\nwriter = csv.writer(stdout)\n```\n",
    "tasks": "- [x] Read how `spend list` filters\n- [~] Write `commands/export.py`\n- [ ] Test quoting\n",
}
TRANSCRIPT = """I will look at how the ledger is read before I change it.
$ rg -n "def read" spend
    spend/ledger.py:7:def read(path: Path) -> list[dict]:
$ python3 -m unittest
    Ran 14 tests in 0.08s
    OK
The tests pass. `read` loads the whole file, so I will stream the rows instead.
! The start-up script took 12 s
$ apply_patch spend/ledger.py
"""


def _write(path, text):
    return f"printf %s {shlex.quote(text)} > {path}"


def _costing(usd):
    return result(usage={"input_tokens": 90_000, "output_tokens": 4000, "cost_usd": usd})


def busy_board(site):
    """Gives the cards' numbers by what is special about them."""
    site.commit({"spend/ledger.py": LEDGER})
    tasks = {
        "landed": quick("Record an expense from the command line", labels=["cli"]),
        "landed too": quick("List expenses, newest first", labels=["cli"]),
        "failed": quick("Import statements from the bank", labels=["import"], priority="low"),
        "diff": quick("Totals drift by a cent", labels=["bug"], priority="critical"),
        "spec": {"title": "Export the ledger as CSV", "labels": ["export"], "priority": "high", "key": "csv"},
        "running": quick("Stream large ledgers", labels=["performance"]),
        "planning": {"title": "Monthly budgets by category", "labels": ["budgets", "cli"]},
        "queued": {"title": "Warn when a budget is nearly spent", "labels": ["budgets"]},
        "dependent": {"title": "Email a monthly report", "depends_on": ["csv"], "labels": ["export"]},
        "idle": {
            "title": "Support several currencies",
            "priority": "high",
            "description": "Keep each amount in *its own* currency.",
        },
        "idle too": {"title": "Shell completion for categories", "priority": "low", "labels": ["cli"]},
    }
    titles = {key: task["title"] for key, task in tasks.items()}
    site.script("any", "implement", f"succeed; {_costing(0.42)}")
    site.script(titles["failed"], "implement", "echo 'The statement has no date column' >&2; exit 1")
    site.script(titles["diff"], "implement", f"{_write('spend/ledger.py', EXACT)}; {_costing(0.87)}")
    writes = [_write(f'"$HELIX_SPEC_DIR/{name}.md"', text) for name, text in SPEC.items()]
    site.script(titles["spec"], "spec", "; ".join([*writes, _costing(0.19)]))
    waiting = gate("never").replace("sleep 0.1", "sleep 1")
    status = "board status . 'Running the tests: 14 of 22 pass'"
    site.script(titles["running"], "implement", f"printf %s {shlex.quote(TRANSCRIPT)}; {status}; {waiting}")
    site.script(titles["planning"], "spec", f"board status . 'Reading the ledger module'; {waiting}")
    limits = {"planning": 1, "implementation": 3, "review": 4}
    site.apply(*tasks.values(), name="spend", approvals={}, auto_start_backlog_tasks=False, limits=limits)
    numbers = {key: str(site.card(title, "spend")["task_number"]) for key, title in titles.items()}

    def bring(key, status):
        site.call("cards.start", card=numbers[key])
        site.until(titles[key], status, project="spend")

    for key in ("landed", "landed too"):
        bring(key, "implementation_review")
        site.call("cards.judge", card=numbers[key], implementation=True)
    bring("spec", "spec_review")
    site.call(
        "cards.judge", card=numbers["spec"], approved=False, comments="Say what happens to commas in notes."
    )
    site.until(titles["spec"], "spec_review", project="spend")
    bring("failed", "implementation_failed")
    bring("diff", "implementation_review")
    bring("running", "implementation")
    bring("planning", "spec_generation")
    bring("queued", "queued_spec_generation")
    bring("dependent", "queued_spec_generation")
    return numbers
