# The baseline of `dagflow eval`: the reviewer's model, the plain diff, no tools and no verifier.
version: "0.1"
kind: dynamic-agent-workflow
meta:
  name: single-call
inputs:
  description: ""
  diff: ""
permissions:
  filesystem: none
nodes:
  - id: review
    type: agent
    role: reviewer
    outputSchema: findings
    prompt: |
      Review this change, and report the bugs that it brings in. An empty list is fine if there are none.
      In the margin, `+12|` is added line 12, and `-9|` is removed line 9.

      {{inputs.description}}

      {{inputs.diff}}
final:
  from: review
