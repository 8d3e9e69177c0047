"""What an operator's tools ask of the service: `/metrics` and `/readyz`."""
