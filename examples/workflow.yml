name: symtriage

on:
  issues:
    types: [opened, edited, reopened, unlocked]
  # Safe here: nothing is checked out, and no text of the event reaches a shell.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created, edited, deleted]

permissions: {}

jobs:
  triage:
    if: ${{ !github.event.issue.pull_request && github.event.sender.type != 'Bot' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      issues: write # the comment, its labels and a reaction
      contents: read # the config, pyproject.toml and releases
    concurrency:
      group: symtriage-${{ github.event.issue.number }}
      queue: max # or a later comment could replace a waiting `/triage`
    steps:
      # Put in the owner of your copy of symtriage, and the commit to run.
      - uses: OWNER/symtriage@0000000000000000000000000000000000000000
