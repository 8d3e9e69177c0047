"""An index's condition is given once, for both databases."""

import subprocess
import sys

from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateIndex

import events.postgres.database  # noqa: F401
from orchestrator.projections.stays import STAYS


def test_postgresql_gets_the_condition_too():
    (index,) = (index for index in STAYS.indexes if index.name == "stays_open")
    assert str(CreateIndex(index).compile(dialect=postgresql.dialect())).endswith("WHERE block = 0")


def test_a_home_on_sqlite_does_not_import_the_other_dialect():
    program = "import sys, orchestrator.operations.engine; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "sqlalchemy" in loaded and "sqlalchemy.dialects.postgresql" not in loaded
