"""What gets done: the service, its RQ pool, jobs, chores and agents."""
