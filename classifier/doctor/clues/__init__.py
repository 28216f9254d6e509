"""From what the loader would complain about to why."""
