"""Pull requests, checks and issues on GitHub and Gitea/Forgejo, behind one interface."""
