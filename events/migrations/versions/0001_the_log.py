"""The log, which refuses UPDATE and DELETE."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    position = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "events",
        sa.Column("position", position, primary_key=True, autoincrement=False),
        sa.Column("stream", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("project_id", sa.String, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("cause", position),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("schema_version", sa.Integer, nullable=False),
        sa.Column("data", sa.String, nullable=False),
        sa.UniqueConstraint("stream", "version", name="events_by_stream"),
    )
    op.create_index("events_by_project", "events", ["project_id", "position"])
    op.create_index("events_by_time", "events", ["at", "position"])
    if op.get_bind().dialect.name == "postgresql":
        _on_postgresql()
    else:
        _on_sqlite()


def _on_postgresql() -> None:
    op.execute(
        "CREATE FUNCTION events_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE integrity_constraint_violation USING MESSAGE = 'the event log is append-only'; END $$"
    )
    op.execute(
        "CREATE TRIGGER events_refuse BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
        "EXECUTE FUNCTION events_refuse()"
    )
    op.execute(
        "CREATE FUNCTION events_notify() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "NOTIFY helix_events; RETURN NULL; END $$"
    )
    op.execute("CREATE TRIGGER events_notify AFTER INSERT ON events EXECUTE FUNCTION events_notify()")
    op.execute("CREATE SEQUENCE card_numbers MINVALUE 0")
    # What is live only: the hosts that serve the log, and the messages between them and the service.
    op.execute(
        "CREATE TABLE hosts (name text PRIMARY KEY, holder text NOT NULL, workers integer NOT NULL, "
        "version text NOT NULL, seen_at bigint NOT NULL, lease_ms integer NOT NULL, "
        "draining boolean NOT NULL DEFAULT false, trouble text NOT NULL DEFAULT '', "
        "offer text NOT NULL DEFAULT '{}')"
    )
    op.execute(
        "CREATE UNLOGGED TABLE parcels (call text, number integer, "
        "sent_at timestamptz NOT NULL DEFAULT now(), message bytea NOT NULL, data bytea NOT NULL, "
        "PRIMARY KEY (call, number))"
    )


def _on_sqlite() -> None:
    for verb in ("UPDATE", "DELETE"):
        op.execute(
            f"CREATE TRIGGER events_refuse_{verb.lower()} BEFORE {verb} ON events "
            "BEGIN SELECT RAISE(ABORT, 'the event log is append-only'); END"
        )
    # INSERT OR REPLACE deletes the old row without firing the trigger above.
    op.execute(
        "CREATE TRIGGER events_refuse_replace BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM events "
        "WHERE position = NEW.position OR (stream = NEW.stream AND version = NEW.version)) "
        "BEGIN SELECT RAISE(ABORT, 'the event log is append-only, and that place is taken'); END"
    )
