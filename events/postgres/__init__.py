"""The log in PostgreSQL. Only `locks` may be imported without psycopg, which is an extra."""
