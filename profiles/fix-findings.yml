version: "0.1"
kind: dynamic-agent-workflow
meta:
  name: fix-findings
  description: Patches verified findings in a copy, runs their proofs and the check, and waits for a person.
  riskLevel: high
inputs:
  findings: []
  check: null # The config's.
  focus: (Nothing more.)
requiredInputs: [findings]
limits:
  maxWallClockMinutes: 60
permissions:
  shell: {mode: allowlist, commands: ["@check"]}
  # .github, .dagflow, .git and credentials files are out of reach all the same.
  edits: {allowedPaths: ["**"], forbiddenPaths: []}
nodes:
  - id: attempt
    description: A pass in which anything fails is followed by another, which is told why.
    type: loop_until
    maxIterations: 3
    reflexion: true
    stopWhen: true
    body:
      - id: edit
        type: agent
        role: writer
        writeSet: ["**"]
        maxTurns: 20
        outputSchema: edit
        prompt: |
          Fix these findings, each of which a second reviewer has verified. Make the smallest change that removes the
          cause, in the style of the code around it, and nothing else. Keep what the author's change set out to do.
          Never loosen, skip or delete a test to make it pass. A test under `reproduced` is run on your patch, and is
          not for you to add. If a finding cannot be fixed safely, leave it and say so.

          What the maintainers have asked for: {{inputs.focus}}

          {{inputs.findings}}

      - id: patch
        type: artifact_transform
        transform: merge
        dependsOn: [edit]

      - id: prove
        type: artifact_transform
        transform: prove
        dependsOn: [patch]

      - id: check
        type: command
        command: "@check"
        dependsOn: [prove]

  - id: fix
    type: human_gate
    dependsOn: [attempt]
    reason: "Apply this patch for {{inputs.findings[*].title}}? Its writer says: {{nodes.attempt.output.nodes.edit.summary}}"

  - id: apply
    type: artifact_transform
    transform: apply
    dependsOn: [fix]
final:
  from: apply
