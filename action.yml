name: dagflow
description: Reviews pull requests, verifies each finding, and posts one comment with the verified findings first.
branding:
  icon: check-circle
  color: green

inputs:
  anthropic-api-key:
    description: The Anthropic API key. Not needed with a token or another provider.
  anthropic-auth-token:
    description: The bearer token for a gateway, in place of the API key. Give the gateway's address in the variable ANTHROPIC_BASE_URL.
  github-token:
    description: Needs read access to contents, and write access to pull requests and statuses. To push fixes, it needs write access to contents.
    default: ${{ github.token }}
  config-token:
    description: A read-only token for a private repository that the config extends, and for teams in approvers. Needs read access to contents and to the organisation's members.
  profile:
    description: The name of the dagflow workflow that reviews, or its path on the default branch. Defaults to the one in the config.
  name:
    description: A name for a second dagflow job in one repository. Each job gets its own comment and commit status.
  sarif:
    description: SARIF files from earlier steps, one per line. Results on changed lines are verified like other findings.
  provider:
    description: The model provider, which is anthropic, bedrock or vertex.
    default: anthropic
  state-key:
    description: The secret that encrypts dagflow's state in its comment. By default it is derived from the API key, or else from the token.
  sandbox-paths:
    description: More folders that the repository's tests may read in the sandbox, one per line.
  max-usd:
    description: The most that one run of a review may spend, in dollars. No config can raise it.
  pull-request:
    description: On workflow_run, the number of the pull request to review. Without it, the step only finds the numbers.

outputs:
  outcome:
    description: passed, blocked, incomplete, waiting, skipped or error.
    value: ${{ steps.dagflow.outputs.outcome }}
  pull-requests:
    description: The numbers of the pull requests that the event is about, as a JSON list.
    value: ${{ steps.dagflow.outputs.pull-requests }}
  verified:
    description: How many verified findings are open.
    value: ${{ steps.dagflow.outputs.verified }}
  blocking:
    description: How many verified findings block the merge.
    value: ${{ steps.dagflow.outputs.blocking }}
  uncertain:
    description: How many findings are uncertain.
    value: ${{ steps.dagflow.outputs.uncertain }}
  unreviewed:
    description: How many files were not read.
    value: ${{ steps.dagflow.outputs.unreviewed }}
  cost-usd:
    description: What the current round has cost, in dollars.
    value: ${{ steps.dagflow.outputs.cost-usd }}
  report-json:
    description: The path of the report as JSON.
    value: ${{ steps.dagflow.outputs.report-json }}
  report-sarif:
    description: The path of the report as SARIF.
    value: ${{ steps.dagflow.outputs.report-sarif }}
  report-markdown:
    description: The path of the report as Markdown.
    value: ${{ steps.dagflow.outputs.report-markdown }}

runs:
  using: composite
  # Every step works in the action's own folder or a temporary one: the workspace may hold a pull request's files.
  steps:
    - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      with:
        version: 0.14.0
        enable-cache: false
        working-directory: ${{ github.action_path }}

    - name: Install dagflow
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        PROVIDER: ${{ inputs.provider }}
      run: |
        case "$(tr A-Z a-z <<< "$PROVIDER")" in bedrock | vertex) locked=clouds ;; *) locked=base ;; esac
        # A new folder each time, because an earlier step of this job may still be writing bytecode into its own.
        venv="$(mktemp -d "$RUNNER_TEMP/dagflow-venv-XXXXXX")"
        # The versions of Python for which every locked package has a wheel. uv fetches one if the runner has none.
        uv venv --quiet --no-project --python 'cpython>=3.11,<3.15' "$venv"
        uv pip install --quiet --python "$venv" --no-deps \
          --only-binary :all: --no-binary dagflow-bot --build-constraints requirements/dev.txt \
          -r "requirements/$locked.txt" .
        ln -sf "$venv/bin/dagflow" "$RUNNER_TEMP/dagflow-command"
        # Another core compiles the SDK's thousands of modules while dagflow starts. Nothing waits for it, or needs it.
        "$venv/bin/python" -Im compileall -qq "$venv"/lib/*/site-packages/{anthropic,genai_prices} < /dev/null &> /dev/null &

    - name: Review
      id: dagflow
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key || env.ANTHROPIC_API_KEY }}
        ANTHROPIC_AUTH_TOKEN: ${{ inputs.anthropic-auth-token || env.ANTHROPIC_AUTH_TOKEN }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        DAGFLOW_CONFIG_TOKEN: ${{ inputs.config-token }}
        DAGFLOW_PROFILE: ${{ inputs.profile }}
        DAGFLOW_SARIF: ${{ inputs.sarif }}
        DAGFLOW_NAME: ${{ inputs.name }}
        DAGFLOW_PULL_REQUEST: ${{ inputs.pull-request }}
        DAGFLOW_PROVIDER: ${{ inputs.provider }}
        DAGFLOW_STATE_KEY: ${{ inputs.state-key || env.DAGFLOW_STATE_KEY }}
        DAGFLOW_MAX_USD: ${{ inputs.max-usd || env.DAGFLOW_MAX_USD }}
        DAGFLOW_SANDBOX_PATHS: ${{ inputs.sandbox-paths }}
        DAGFLOW_SANDBOX_SETUP: ${{ github.action_path }}/setup-sandbox.sh
        DAGFLOW_HOME: ${{ runner.temp }}/dagflow-home
      # exec, so that a cancelled job's signal reaches dagflow, which then saves its work.
      run: exec "$RUNNER_TEMP/dagflow-command" action
