version: "0.1"
kind: dynamic-agent-workflow
meta: {name: tiny-review, description: A reviewer for each file, riskLevel: low}
inputs: {base: main, head: HEAD}
limits: {maxConcurrency: 8, maxAgentRuns: 100}
permissions:
  filesystem: read_only
  shell: {mode: allowlist, commands: ["git diff --name-only"]}
  network: deny
  edits: deny
nodes:
  - id: list-files
    type: command
    command: "git diff --name-only {{inputs.base}}...{{inputs.head}}"
    outputSchema: {type: object, required: [files], properties: {files: {type: array, items: {type: string}}}}
  - id: review
    type: map_agent
    dependsOn: [list-files]
    itemsFrom: "$.nodes['list-files'].output.files"
    itemName: file
    concurrency: 8
    role: code-reviewer
    prompt: "Review {{file}}."
    outputSchema: {type: object, required: [file, findings], properties: {file: {type: string}, findings: {type: array}}}
  - id: verify
    type: verify_agent
    dependsOn: [review]
    itemsFrom: "$.nodes['review'].output[*].findings[*]"
    role: adversarial-verifier
    prompt: "Refute this."
    outputSchema:
      type: object
      required: [findingId, status, reason]
      properties: {findingId: {type: string}, status: {type: string, enum: [verified, refuted, uncertain]}, reason: {type: string}}
  - id: report
    type: reduce_agent
    dependsOn: [verify]
    role: report-writer
    prompt: "Merge and rank."
    outputSchema: {type: object, required: [summary, findings], properties: {summary: {type: string}, findings: {type: array}}}
final: {from: report}
