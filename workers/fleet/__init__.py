"""What several hosts need: leases that expire, and files that travel through the database."""
