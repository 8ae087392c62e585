version: "0.1"
kind: dynamic-agent-workflow
meta:
  name: pr-review
  description: Reviews a change, verifies each finding independently, and reports the verified ones first.
  riskLevel: low
inputs:
  base: null # The default branch.
  head: null # The working tree.
  focus: (Nothing in particular.)
limits:
  # The counts are high enough that money is the only limit a review meets.
  maxUsd: 5
  maxConcurrency: 16
  maxAgentRuns: 5000
  maxExpandedNodes: 20000
  maxWallClockMinutes: 120
permissions:
  filesystem: read_only
  shell: deny
  network: deny
  edits: deny
# One failure must not cost the rest of the review. The report lists it, and the review cannot pass.
failFast: false
nodes:
  - id: discover
    type: artifact_transform
    transform: discover

  - id: analyze
    type: artifact_transform
    transform: analyze
    dependsOn: [discover]
    continueOnError: true

  - id: carry
    description: On a pull request, the findings of earlier rounds, so that they are checked again and not posted again.
    type: artifact_transform
    transform: carry
    dependsOn: [discover]

  - id: bundle
    type: artifact_transform
    transform: bundle
    dependsOn: [discover]

  - id: review
    type: map_agent
    dependsOn: [bundle]
    itemsFrom: $.nodes.bundle.output.bundles
    itemName: bundle
    concurrency: 8
    role: reviewer
    system: reviewer.md
    prompt: review-bundle.md
    outputSchema: findings
    continueOnError: true

  - id: connect
    description: Looks at how the bundles fit together. A change of one bundle has no overview, and so no such pass.
    type: map_agent
    dependsOn: [bundle]
    itemsFrom: $.nodes.bundle.output.overviews
    itemName: overview
    role: reviewer
    system: reviewer.md
    prompt: review-seams.md
    outputSchema: findings
    continueOnError: true

  - id: ground
    type: artifact_transform
    transform: ground
    dependsOn: [analyze, carry, review, connect]
    continueOnError: true

  - id: verify
    type: verify_agent
    dependsOn: [ground]
    itemsFrom: $.nodes.ground.output[*].findings[?!@.verification]
    role: verifier
    system: verifier.md
    prompt: verify-finding.md
    outputSchema: verdict

  - id: report
    type: reduce_agent
    dependsOn: [ground, verify]
final:
  from: report
