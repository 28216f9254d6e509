"""The GitHub Action: `gate` runs on the runner's bare Python, `run` once it is installed."""
