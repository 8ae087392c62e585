# Drafts a workflow for `dagflow workflow plan`.
version: "0.1"
kind: dynamic-agent-workflow
meta:
  name: plan
inputs:
  goal: ""
  saved: ""
  correction: ""
limits:
  maxUsd: 2
nodes:
  - id: draft
    type: agent
    role: planner
    system: language.md
    prompt: |
      Write a workflow for this goal:

      {{inputs.goal}}

      The saved workflows that it may use:

      {{inputs.saved}}

      {{inputs.correction}}
    outputSchema:
      type: object
      additionalProperties: false
      required: [yaml]
      properties:
        yaml: {type: string, description: The whole file.}
final:
  from: draft
