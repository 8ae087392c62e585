# GitHub gives no secrets to a run for a fork or for Dependabot, so this workflow follows that run and does the review.
# It runs from the default branch, checks nothing out, and takes from the first run only a hint of where to look.
name: dagflow forks

on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [dagflow]
    types: [completed]

permissions: {}

jobs:
  # The event names no pull request for a fork.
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
