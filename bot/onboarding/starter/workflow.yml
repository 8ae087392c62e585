# dagflow-forks.yml follows this workflow by its name, for forks and Dependabot, whose runs get no secrets here.
name: dagflow

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review, edited, closed]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  merge_group:

permissions: {}

jobs:
  # Do not name this job "dagflow": that is the name of the commit status that carries the outcome.
  review:
    if: >-
      github.event_name == 'merge_group' ||
      (github.event_name == 'pull_request' && (github.event.action != 'edited' || github.event.changes.base)) ||
      ((github.event.issue.pull_request || github.event.pull_request) &&
      contains(github.event.comment.body, '/dagflow') && github.event.sender.type != 'Bot')
    runs-on: ubuntu-latest
    timeout-minutes: 130
    permissions:
      contents: read # With "write", approved fixes are pushed, rules proposed and fixed threads resolved.
      issues: read # For the intent in a linked issue.
      pull-requests: write
      statuses: write
    # One job at a time for a pull request. The others wait their turn.
    concurrency:
      group: dagflow-${{ github.event.pull_request.number || github.event.issue.number || github.sha }}
      cancel-in-progress: false
      queue: max
    steps:
      - uses: OWNER/dagflow@COMMIT
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
