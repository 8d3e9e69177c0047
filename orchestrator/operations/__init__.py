"""The one write path, and the queries. Every interface calls these."""
