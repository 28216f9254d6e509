"""Talks to GitHub. `shapes` and `errors` import without PyGithub."""
