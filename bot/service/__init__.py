"""The GitHub App: `web` stores each delivery as a job, `queue` runs it, `upkeep` loses none."""
