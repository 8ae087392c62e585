BEGIN TRANSACTION;
CREATE TABLE days (
	day VARCHAR NOT NULL, 
	spent DOUBLE NOT NULL, 
	reserved DOUBLE NOT NULL, 
	PRIMARY KEY (day)
);
CREATE TABLE deliveries (
	id VARCHAR NOT NULL, 
	pull VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	"trigger" JSON NOT NULL, 
	handled BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE events (
	run VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	kind VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (run, seq)
);
INSERT INTO "events" VALUES('20270102-3ec2a2c5',1,1.79889223868355083461e+09,'run.started','','{"workflow": {"version": "0.1", "kind": "dynamic-agent-workflow", "meta": {"name": "workflow", "description": "", "riskLevel": null}, "inputs": {}, "limits": {"maxConcurrency": 8, "maxAgentRuns": 100, "maxExpandedNodes": 200, "maxRetriesPerNode": 1, "maxIterations": 3, "maxWallClockMinutes": 30.0, "maxUsd": 5.0}, "permissions": {"filesystem": "read_only", "shell": {"mode": "deny", "commands": []}, "network": "deny", "edits": "deny"}, "failFast": true, "final": {"from": "verify"}, "nodes": [{"id": "discover", "type": "artifact_transform", "description": "", "dependsOn": [], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "transform": "discover"}, {"id": "bundle", "type": "artifact_transform", "description": "", "dependsOn": [], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "transform": "bundle"}, {"id": "review", "type": "map_agent", "description": "", "dependsOn": ["bundle"], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "outputSchema": "findings", "role": "agent", "system": null, "prompt": "{{item.diff}}", "maxTurns": 12, "items": null, "itemsFrom": "$.nodes.bundle.output.bundles", "itemName": "item", "maxItems": null, "concurrency": null}, {"id": "ground", "type": "artifact_transform", "description": "", "dependsOn": ["review"], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "transform": "ground"}, {"id": "verify", "type": "verify_agent", "description": "", "dependsOn": ["ground"], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "outputSchema": "verdict", "role": "agent", "system": null, "prompt": "{{finding.claim}}", "maxTurns": 12, "items": null, "itemsFrom": "$.nodes.ground.output[*].findings[*]", "itemName": "finding", "maxItems": null, "concurrency": null}]}, "inputs": {"base": "af4d15d4a84a5d11806c132102102007a90c8195", "head": "8e92de19cdfd82583332ebc281c90093769a329d", "depth": "standard"}, "context": {"directory": "/project", "span": {"base": "af4d15d4a84a5d11806c132102102007a90c8195", "head": "8e92de19cdfd82583332ebc281c90093769a329d", "tip": "af4d15d4a84a5d11806c132102102007a90c8195", "baseName": "main", "headName": "the working tree", "description": "Commit: Simplify mean"}, "config": {"ignore": [], "blockOn": "high", "depth": "standard", "maxUsd": null, "maxPullRequestUsd": 25.0, "maxRounds": 30, "approvers": null, "models": {"reviewer": {"model": null, "effort": null}, "verifier": {"model": null, "effort": null}, "triage": {"model": null, "effort": null}}, "roles": {}}, "full": false, "hadModel": true, "pullRequest": false, "imported": [], "notes": []}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',2,1.79889223870344662666e+09,'task.started','discover','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',3,1.79889223870986914629e+09,'task.started','bundle','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',4,1.79889223875142955774e+09,'task.ended','discover','{"status": "completed", "output": {"base": "af4d15d4a84a5d11806c132102102007a90c8195", "head": "8e92de19cdfd82583332ebc281c90093769a329d", "files": ["calc.py"], "leftOut": [], "description": "> Commit: Simplify mean", "rules": "(The team has written none.)", "fileList": "- calc.py (modified)"}, "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',5,1.79889223878124165532e+09,'task.ended','bundle','{"status": "completed", "output": {"bundles": [{"pieces": [{"path": "calc.py", "start": 0, "stop": 8, "also": []}]}], "overviews": [], "gist": "calc.py:\n-    if not values:\n-        return 0", "notes": []}, "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',6,1.79889223878199195857e+09,'task.started','review','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',7,1798892238.78264,'task.expanded','review','{"source": "", "selector": "$.nodes.bundle.output.bundles", "children": [{"id": "review-0001", "item": {"pieces": [{"path": "calc.py", "start": 0, "stop": 8, "also": []}]}, "hash": "9926c6a68d8595a2e7ad12a724b0dd3f74f6298a1dfc2918340b66f610886d70", "order": [0]}]}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',8,1.79889223878310966489e+09,'task.started','ground','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',9,1.79889223878337836271e+09,'task.started','review-0001','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',10,1.79889223878961491583e+09,'task.started','verify','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',11,1.79889224099652290348e+09,'call.reserved','review-0001','{"usd": 0.1754925}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',12,1.79889224104817199711e+09,'call.settled','review-0001','{"usage": {"calls": 1, "inputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 804, "outputTokens": 157, "usd": 0.00358}, "unreportedUsd": 0, "reservedUsd": 0.1754925}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',13,1.79889224105649709706e+09,'task.ended','review-0001','{"status": "completed", "output": {"findings": [{"path": "calc.py", "startLine": 5, "endLine": 5, "severity": "high", "category": "correctness", "title": "mean divides by zero for an empty list", "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.", "evidence": [{"path": "calc.py", "line": 5, "quote": "return sum(values) / len(values)", "side": "head"}], "recommendation": "Put the guard back.", "suggestion": null}]}, "reason": null, "notes": {"pieces": [{"path": "calc.py", "start": 0, "stop": 8, "also": [], "status": "reviewed", "reason": null}]}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',14,1.7988922410568528175e+09,'task.expanded','ground','{"source": "review-0001", "selector": null, "children": [{"id": "ground-0001", "item": "review-0001", "hash": "fc457f3ebf05bb8af01eb6caf40ae333940e63a13301b51df478d77517389bf1", "order": [0, 0, 0]}]}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',15,1.79889224105712437632e+09,'task.started','ground-0001','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',16,1.79889224105739831916e+09,'task.ended','review','{"status": "completed", "output": [{"findings": [{"path": "calc.py", "startLine": 5, "endLine": 5, "severity": "high", "category": "correctness", "title": "mean divides by zero for an empty list", "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.", "evidence": [{"path": "calc.py", "line": 5, "quote": "return sum(values) / len(values)", "side": "head"}], "recommendation": "Put the guard back.", "suggestion": null}]}], "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',17,1.79889224106112504005e+09,'task.ended','ground-0001','{"status": "completed", "output": {"findings": [{"path": "calc.py", "startLine": 5, "endLine": 5, "severity": "high", "category": "correctness", "title": "mean divides by zero for an empty list", "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.", "evidence": [{"path": "calc.py", "line": 5, "quote": "return sum(values) / len(values)", "side": "head"}], "recommendation": "Put the guard back.", "suggestion": null, "id": "c0cd7cc8", "source": "review"}]}, "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',18,1.79889224106155371668e+09,'task.expanded','verify','{"source": "ground-0001", "selector": "$.nodes.ground.output[*].findings[*]", "children": [{"id": "verify-0001-0001", "item": {"path": "calc.py", "startLine": 5, "endLine": 5, "severity": "high", "category": "correctness", "title": "mean divides by zero for an empty list", "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.", "evidence": [{"path": "calc.py", "line": 5, "quote": "return sum(values) / len(values)", "side": "head"}], "recommendation": "Put the guard back.", "suggestion": null, "id": "c0cd7cc8", "source": "review"}, "hash": "d09bbf1b0e16b184ca9aa83b0adcfea1eaf74a2198404138dceba31a1a369367", "order": [0, 0, 0, 0, 0]}]}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',19,1.79889224106180119515e+09,'task.started','verify-0001-0001','{}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',20,1.79889224106216740611e+09,'task.ended','ground','{"status": "completed", "output": [{"findings": [{"path": "calc.py", "startLine": 5, "endLine": 5, "severity": "high", "category": "correctness", "title": "mean divides by zero for an empty list", "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.", "evidence": [{"path": "calc.py", "line": 5, "quote": "return sum(values) / len(values)", "side": "head"}], "recommendation": "Put the guard back.", "suggestion": null, "id": "c0cd7cc8", "source": "review"}]}], "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',21,1.79889224106396937363e+09,'call.reserved','verify-0001-0001','{"usd": 0.34843}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',22,1.79889224107006669042e+09,'call.settled','verify-0001-0001','{"usage": {"calls": 1, "inputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 825, "outputTokens": 67, "usd": 0.005465}, "unreportedUsd": 0, "reservedUsd": 0.34843}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',23,1.79889224107140564918e+09,'task.ended','verify-0001-0001','{"status": "completed", "output": {"status": "verified", "reason": "Traced it.", "severity": null, "evidence": [], "suggestionOk": true}, "reason": null, "notes": {"by": "claude-opus-5-5"}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',24,1.79889224107165622708e+09,'task.ended','verify','{"status": "completed", "output": [{"status": "verified", "reason": "Traced it.", "severity": null, "evidence": [], "suggestionOk": true}], "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-3ec2a2c5',25,1.79889224107320690147e+09,'run.stopped','','{"outcome": "blocked", "output": {"outcome": "blocked", "runId": "20270102-3ec2a2c5", "base": "af4d15d4a84a5d11806c132102102007a90c8195", "head": "8e92de19cdfd82583332ebc281c90093769a329d", "round": 1, "summary": "1 verified finding, 1 blocking.", "whatChanged": "", "verified": [{"path": "calc.py", "startLine": 5, "endLine": 5, "severity": "high", "category": "correctness", "title": "mean divides by zero for an empty list", "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.", "evidence": [{"path": "calc.py", "line": 5, "quote": "return sum(values) / len(values)", "side": "head"}], "recommendation": "Put the guard back.", "suggestion": null, "id": "c0cd7cc8", "source": "review", "verification": {"status": "verified", "reason": "Traced it.", "by": "claude-opus-5-5", "evidence": []}}], "uncertain": [], "refuted": [], "files": [{"path": "calc.py", "status": "reviewed", "reason": null}], "usage": {"calls": 2, "inputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 1629, "outputTokens": 224, "usd": 0.009045}, "seconds": 2.39, "blockOn": "high", "complete": true, "overBudget": false, "notes": []}}');
INSERT INTO "events" VALUES('20270102-43642eb7',1,1.79889224109959578509e+09,'run.started','','{"workflow": {"version": "0.1", "kind": "dynamic-agent-workflow", "meta": {"name": "workflow", "description": "", "riskLevel": null}, "inputs": {}, "limits": {"maxConcurrency": 8, "maxAgentRuns": 100, "maxExpandedNodes": 200, "maxRetriesPerNode": 1, "maxIterations": 3, "maxWallClockMinutes": 30.0, "maxUsd": 5.0}, "permissions": {"filesystem": "read_only", "shell": {"mode": "allowlist", "commands": ["echo"]}, "network": "deny", "edits": "deny"}, "failFast": true, "final": {"from": "after"}, "nodes": [{"id": "before", "type": "command", "description": "", "dependsOn": [], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "outputSchema": null, "command": "echo 1"}, {"id": "ok", "type": "human_gate", "description": "", "dependsOn": ["before"], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "reason": "Go on?"}, {"id": "after", "type": "command", "description": "", "dependsOn": ["ok"], "when": null, "continueOnError": false, "optional": false, "timeoutSeconds": null, "outputSchema": null, "command": "echo {{nodes.before.output.stdout}}"}]}, "inputs": {}, "context": {"directory": "/project", "span": null, "config": {"ignore": [], "blockOn": "high", "depth": "standard", "maxUsd": null, "maxPullRequestUsd": 25.0, "maxRounds": 30, "approvers": null, "models": {"reviewer": {"model": null, "effort": null}, "verifier": {"model": null, "effort": null}, "triage": {"model": null, "effort": null}}, "roles": {}}, "full": false, "hadModel": false, "pullRequest": false, "imported": [], "notes": []}}');
INSERT INTO "events" VALUES('20270102-43642eb7',2,1.79889224111314320565e+09,'task.started','before','{}');
INSERT INTO "events" VALUES('20270102-43642eb7',3,1.79889224111569833754e+09,'task.ended','before','{"status": "completed", "output": {"status": "passed", "exitCode": 0, "stdout": "1\n", "stderr": ""}, "reason": null, "notes": {}}');
INSERT INTO "events" VALUES('20270102-43642eb7',4,1.79889224111598038675e+09,'gate.opened','ok','{"reason": "Go on?"}');
INSERT INTO "events" VALUES('20270102-43642eb7',5,1.79889224111623024938e+09,'run.stopped','','{"outcome": "waiting", "output": null}');
CREATE TABLE format (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "format" VALUES(1);
CREATE TABLE memory (
	repository VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (repository, "key")
);
INSERT INTO "memory" VALUES('807b60a68396097d','4ba92a76b32ca75b4a09e5fb253196b210522b513975b915080ed635e9370750',1.79889224105220746994e+09,'[{"claim": {"path": "calc.py", "startLine": 5, "endLine": 5, "severity": "high", "category": "correctness", "title": "mean divides by zero for an empty list", "explanation": "With the guard gone, mean([]) raises ZeroDivisionError.", "evidence": [{"path": "calc.py", "line": 5, "quote": "return sum(values) / len(values)", "side": "head"}], "recommendation": "Put the guard back.", "suggestion": null}, "grounded": true, "landmark": ["5525573", 0, 5]}]');
INSERT INTO "memory" VALUES('807b60a68396097d','74b589865a192a3b8acd6a846caccd6d8e3d2bd30d59fc58a3719b565e814251',1.79889224107122063641e+09,'{"verdict": {"status": "verified", "reason": "Traced it.", "severity": null, "evidence": [], "suggestionOk": true}, "change": "9de2a1ae8f284b73124816197d6b9cd900d49d87d9f77913c19f47127350b10c", "read": [], "suggestion": null}');
CREATE TABLE pulls (
	id VARCHAR NOT NULL, 
	repository_id BIGINT NOT NULL, 
	repository VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	installation BIGINT NOT NULL, 
	touched DOUBLE NOT NULL, 
	due DOUBLE, 
	job VARCHAR, 
	queued DOUBLE, 
	lease VARCHAR, 
	failures INTEGER NOT NULL, 
	summary BIGINT, 
	state JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE workers (
	id VARCHAR NOT NULL, 
	seen DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX ix_pulls_due ON pulls (due);
CREATE INDEX ix_pulls_job ON pulls (job);
CREATE INDEX unhandled_deliveries ON deliveries (handled, pull);
COMMIT;
