BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE days (
	day VARCHAR NOT NULL, 
	spent DOUBLE NOT NULL, 
	reserved DOUBLE NOT NULL, 
	PRIMARY KEY (day)
);
CREATE TABLE "deliveries" (
	id VARCHAR NOT NULL, 
	pull VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	"trigger" JSON NOT NULL, 
	status VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "deliveries" VALUES('first','1/7',1.79907138358651733393e+09,'{"number": 7, "comment": null, "click": null, "isAComment": false, "movesHead": false, "queueHead": null, "lacksSecrets": false}','done');
INSERT INTO "deliveries" VALUES('second','1/7',1.79907138361088895801e+09,'{"number": 7, "comment": null, "click": null, "isAComment": false, "movesHead": true, "queueHead": null, "lacksSecrets": false}','new');
CREATE TABLE events (
	run VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	kind VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (run, seq)
);
INSERT INTO "events" VALUES('20270102-dddee201',1,1.79889247578009128574e+09,'run.started','','{"workflow": {"version": "0.1", "kind": "dynamic-agent-workflow", "meta": {"name": "workflow", "description": "", "riskLevel": null}, "inputs": {}, "requiredInputs": [], "limits": {"maxConcurrency": 8, "maxAgentRuns": 100, "maxExpandedNodes": 200, "maxRetriesPerNode": 1, "maxIterations": 3, "maxWallClockMinutes": 30.0, "maxUsd": 5.0, "stallAfterSec": 600.0}, "permissions": {"filesystem": "read_only", "shell": {"mode": "allowlist", "commands": ["echo"]}, "network": "deny", "edits": {"mode": "deny", "allowedPaths": null, "forbiddenPaths": null}}, "failFast": true, "final": {"from": "after"}, "nodes": [{"id": "l", "type": "loop_until", "description": "", "dependsOn": [], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "stallAfterSec": null, "produces": [], "body": [{"id": "before", "type": "command", "description": "", "dependsOn": [], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "stallAfterSec": null, "produces": [], "outputSchema": null, "command": "echo {{iteration}}"}, {"id": "ok", "type": "human_gate", "description": "", "dependsOn": ["before"], "when": "$.iteration == 2", "continueOnError": false, "optional": false, "timeoutSeconds": null, "stallAfterSec": null, "produces": [], "reason": "Go on?", "approvalSchema": null, "autoAfterSec": null}], "stopWhen": "1 == 0", "maxIterations": 2, "convergence": true, "reflexion": false}, {"id": "after", "type": "command", "description": "", "dependsOn": ["l"], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "stallAfterSec": null, "produces": [], "outputSchema": null, "command": "echo 1"}]}, "inputs": {}, "context": {"directory": "/project", "span": null, "config": {"workflow": "pr-review", "test": null, "check": null, "sandbox": {"timeoutSeconds": 600.0, "memoryMb": 4096, "env": {}}, "ignore": [], "blockOn": "high", "depth": "standard", "maxUsd": null, "maxPullRequestUsd": 25.0, "maxRounds": 30, "approvers": null, "models": {"reviewer": {"model": null, "effort": null}, "verifier": {"model": null, "effort": null}, "triage": {"model": null, "effort": null}}, "roles": {}}, "full": false, "hadModel": false, "pullRequest": false, "unsandboxed": false, "imported": [], "earlier": [], "notes": []}}');
INSERT INTO "events" VALUES('20270102-dddee201',2,1.79889247579138588902e+09,'task.started','l','{}');
INSERT INTO "events" VALUES('20270102-dddee201',3,1.79889247579157185549e+09,'task.entered','l','{"iteration": 1}');
INSERT INTO "events" VALUES('20270102-dddee201',4,1.79889247579185104376e+09,'task.started','l/1/before','{}');
INSERT INTO "events" VALUES('20270102-dddee201',5,1.79889247579495143887e+09,'task.ended','l/1/before','{"status": "completed", "output": {"status": "passed", "exitCode": 0, "stdout": "1\n", "stderr": ""}, "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-dddee201',6,1798892475.79534,'task.ended','l/1/ok','{"status": "skipped", "output": null, "reason": "its ''when'' is false", "notes": {}}');
INSERT INTO "events" VALUES('20270102-dddee201',7,1.798892475795650959e+09,'task.entered','l','{"iteration": 2}');
INSERT INTO "events" VALUES('20270102-dddee201',8,1.79889247579591655731e+09,'task.started','l/2/before','{}');
INSERT INTO "events" VALUES('20270102-dddee201',9,1.79889247579811096186e+09,'task.ended','l/2/before','{"status": "completed", "output": {"status": "passed", "exitCode": 0, "stdout": "2\n", "stderr": ""}, "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-dddee201',10,1.79889247579838109022e+09,'gate.opened','l/2/ok','{"reason": "Go on?", "patch": null}');
INSERT INTO "events" VALUES('20270102-dddee201',11,1.79889247579852437977e+09,'task.held','l','{"status": "waiting", "reason": "l/2/ok: Go on?"}');
INSERT INTO "events" VALUES('20270102-dddee201',12,1.7988924757987167835e+09,'run.stopped','','{"outcome": "waiting", "output": null}');
CREATE TABLE format (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "format" VALUES(2);
CREATE TABLE memory (
	repository VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (repository, "key")
);
CREATE TABLE objectives (
	id VARCHAR NOT NULL, 
	state JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "objectives" VALUES('loop-1dd692','{"format": 1, "id": "loop-1dd692", "goal": "Get it ready", "directory": "/project", "base": "53d8918c20e8cb8e03a5d863d50bbcb884fb4cc7", "workflow": "pr-review", "checks": [], "maxUsd": 25.0, "scope": "", "signals": [{"by": "maintainer", "at": "2027-01-02T12:21:15.971688Z", "sha": "dac845db58287c77f92a45f0f57d311c9f9ce13a", "note": "Keep it short.", "kind": "instruction", "round": 1}], "steps": [], "loop": {"format": 1, "name": "", "head": "dac845db58287c77f92a45f0f57d311c9f9ce13a", "target": "53d8918c20e8cb8e03a5d863d50bbcb884fb4cc7", "draft": false, "ended": null, "closedBy": null, "paused": null, "problem": null, "rebuilt": false, "focus": "", "blockOn": "high", "request": null, "round": null, "spent": 0.0, "paidRounds": 0, "spentSinceResume": 0.0, "failureStreak": 0, "findings": {}, "dismissals": {}, "gates": [], "gatesEver": 0, "errands": [], "decisions": [], "handled": [], "outbox": [], "check": "", "epoch": 0, "memory": {}}}');
CREATE TABLE "pulls" (
	id VARCHAR NOT NULL, 
	repository_id BIGINT NOT NULL, 
	repository VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	installation BIGINT NOT NULL, 
	touched DOUBLE NOT NULL, 
	lease VARCHAR, 
	summary BIGINT, 
	state JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "pulls" VALUES('1/7',1,'acme/shop',7,99,1.79907138361088895801e+09,NULL,NULL,NULL);
CREATE TABLE reviews (
	repository VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	state JSON NOT NULL, 
	PRIMARY KEY (repository, name)
);
CREATE TABLE workers (
	id VARCHAR NOT NULL, 
	seen DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX deliveries_by_status ON deliveries (status, pull);
COMMIT;
