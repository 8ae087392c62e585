# GitHub gives no secrets to runs for forks or Dependabot, so this workflow starts after such a run and does the review.
# It runs from the default branch, checks out no code, and uses the first run only to find the pull request.
name: dagflow forks

on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [dagflow]
    types: [completed]

permissions: {}

jobs:
  # For a fork, the event does not include the pull request number, so this job looks it up.
  find:
    if: >-
      startsWith(github.event.workflow_run.event, 'pull_request') &&
      github.event.workflow_run.conclusion != 'skipped' &&
      (github.event.workflow_run.head_repository.id != github.event.repository.id ||
      github.event.workflow_run.actor.login == 'dependabot[bot]' ||
      (github.event.workflow_run.event == 'pull_request_review_comment' && !github.event.workflow_run.pull_requests[0]))
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: read
    outputs:
      numbers: ${{ steps.find.outputs.pull-requests }}
    steps:
      - id: find
        uses: OWNER/dagflow@COMMIT

  # Keep its permissions, concurrency group and inputs the same as those in dagflow.yml.
  review:
    needs: find
    if: needs.find.outputs.numbers != '[]'
    strategy:
      fail-fast: false
      matrix:
        number: ${{ fromJSON(needs.find.outputs.numbers) }}
    runs-on: ubuntu-latest
    timeout-minutes: 130
    permissions:
      contents: read
      issues: read
      pull-requests: write
      statuses: write
    concurrency:
      group: dagflow-${{ matrix.number }}
      cancel-in-progress: false
      queue: max
    steps:
      - uses: OWNER/dagflow@COMMIT
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          pull-request: ${{ matrix.number }}
