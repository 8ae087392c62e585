version: "0.1"
kind: dynamic-agent-workflow
meta:
  name: audit
  description: Reads a whole tree for one question, pass after pass, until nothing new is verified.
  riskLevel: low
inputs:
  question: Where can this code lose data, or be made to do what its caller may not?
  paths: [] # Every file.
  head: null # The working tree.
limits:
  maxUsd: 10
  maxConcurrency: 16
  maxAgentRuns: 5000
  maxExpandedNodes: 20000
  maxWallClockMinutes: 120
failFast: false
nodes:
  - id: inventory
    type: artifact_transform
    transform: inventory

  - id: bundle
    type: artifact_transform
    transform: bundle
    dependsOn: [inventory]

  - id: sweep
    type: loop_until
    dependsOn: [bundle]
    maxIterations: 3
    stopWhen: count($.last.findings[?@.verification.status == 'verified']) == 0
    body:
      - id: read
        type: map_agent
        itemsFrom: $.nodes.bundle.output.bundles
        itemName: bundle
        concurrency: 64
        handler: reviewer
        role: reviewer
        system: auditor.md
        prompt: read-bundle.md
        outputSchema: findings
        continueOnError: true

      - id: ground
        description: Also drops what an earlier pass has found.
        type: artifact_transform
        transform: ground
        dependsOn: [read]
        continueOnError: true

      - id: verify
        type: verify_agent
        dependsOn: [ground]
        itemsFrom: $.nodes.ground.output[*].findings[?!@.verification]
        handler: verifier
        role: verifier
        system: verifier.md
        prompt: verify-finding.md
        outputSchema: verdict

      - id: new
        type: reduce_agent
        dependsOn: [ground, verify]

  - id: report
    type: reduce_agent
    dependsOn: [sweep]
# The report lists this node's findings, in this order. dagflow adds any that it leaves out.
final:
  from: report
