name: symtriage
description: Finds out why a binary in an issue does not load, and comments with the fix.
branding:
  icon: link
  color: purple

inputs:
  token:
    description: "A token with `issues: write` and `contents: read`."
    default: ${{ github.token }}
  login:
    description: With an App's token, that App's login, such as `my-app[bot]`.
    default: github-actions[bot]
  dry-run:
    description: With `true`, the comment goes to the step summary and nothing is written.
    default: "false"
  index-url:
    description: The package index to read, if not the public one; or `off`.
    default: ""
  python:
    description: The Python to use, 3.11 or newer, with pip.
    default: python3

outputs:
  diagnosed:
    description: "`true` if the reporter shows a binary that does not fit, else `false`."
    value: ${{ steps.triage.outputs.diagnosed || 'false' }}
  posted:
    description: "`true` if the diagnosis is on the issue, else `false`."
    value: ${{ steps.triage.outputs.posted || 'false' }}
  cause:
    description: The likeliest cause, such as `framework_version`; empty without a diagnosis.
    value: ${{ steps.triage.outputs.cause }}
  certainty:
    description: "`certain`, `likely` or `unsure`; empty without a diagnosis."
    value: ${{ steps.triage.outputs.certainty }}

# -I and -P keep the working folder, which may hold a checkout, off Python's import path.
runs:
  using: composite
  steps:
    - name: Look at the event
      id: gate
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -I -S "$GITHUB_ACTION_PATH/bot/action/gate.py"

    - name: Install
      if: steps.gate.outputs.relevant == 'true'
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        if ! "$PYTHON" -I -c 'import pip, sys; sys.exit(sys.version_info < (3, 11))'; then
          echo "::error title=symtriage::Set the input 'python' to Python 3.11 or newer, with pip."
          exit 1
        fi
        # Another core compiles the source while pip unpacks.
        "$PYTHON" -I -m compileall -qq -x '/classifier/(doctor|training)/' \
          "$GITHUB_ACTION_PATH"/{classifier,knowledge_base,bot} &
        "$PYTHON" -I -m venv --clear --without-pip "$RUNNER_TEMP/symtriage"
        # With --python instead of --target, pip would start twice.
        PIP_REQUIRE_VIRTUALENV=false "$PYTHON" -I -m pip install --quiet \
          --disable-pip-version-check --root-user-action=ignore --no-compile --no-deps \
          --target "$RUNNER_TEMP"/symtriage/lib/python3*/site-packages \
          --requirement "$GITHUB_ACTION_PATH/requirements/action.txt"
        wait

    - name: Bring the issue up to date
      id: triage
      if: steps.gate.outputs.relevant == 'true'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        TRIAGE_LOGIN: ${{ inputs.login }}
        TRIAGE_INDEX_URL: ${{ inputs.index-url }}
        TRIAGE_DRY_RUN: ${{ inputs.dry-run }}
      run: |
        PYTHONPATH="$GITHUB_ACTION_PATH" "$RUNNER_TEMP/symtriage/bin/python" -P \
          -c 'from bot.cli import main; main()' action
