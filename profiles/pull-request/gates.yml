# The gates that stand around every round on a pull request, whichever workflow does the reviewing.
# Each job runs this anew, with the decisions that people have made so far.
version: "0.1"
kind: dynamic-agent-workflow
meta:
  name: pull-request-gates
inputs:
  outsider: false
  restUsd: 0
  blockers: ""
nodes:
  - id: admit
    type: human_gate
    when: $.inputs.outsider == true
    reason: The author has no write access, so nothing is spent on this commit until a maintainer agrees. Review it?

  - id: spend
    type: human_gate
    dependsOn: [admit]
    when: $.inputs.restUsd > 0
    reason: The riskiest files came first, and then this round's budget ran out. Spend up to ${{inputs.restUsd}} more on the rest, whatever the limits in the config?

  - id: accept
    type: human_gate
    dependsOn: [admit]
    when: $.inputs.blockers != ''
    reason: Fix or dismiss what blocks ({{inputs.blockers}}). Or accept it as it is, for this commit only?
final:
  from: accept
