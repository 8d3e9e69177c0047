"""Alembic's entry point. `events.database` supplies the connection, inside one transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
