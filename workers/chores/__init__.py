"""The service's background duties, one a file."""
