"""`helix serve --install`: the service, under the user's own service manager."""
