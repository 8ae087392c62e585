"""Describes workflows in words, for `dagflow workflow …`."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff

from bot.data import Json, as_text, clip
from bot.errors import UsageError
from bot.runs.catalog import Catalog, Entry
from bot.spec.comparing import Difference
from bot.spec.compiled import flattened
from bot.spec.diagram import as_text as drawn
from bot.spec.diagram import boxes_of
from bot.spec.load import Loaded
from bot.spec.risk import Risk, risk_of


def listed(catalog: Catalog) -> list[dict[str, Json]]:
    rows = []
    for name, entry in sorted(catalog.entries(), key=lambda each: each[0]):
        row = {"name": name, "place": entry.source.place, "file": entry.file, "hidden": entry != catalog.named(name)[0]}
        try:
            workflow = catalog.load(entry).workflow
            rows.append({**row, "risk": risk_of(workflow).level, "description": workflow.meta.description})
        except UsageError:
            rows.append({**row, "risk": None, "description": f"See: dagflow workflow validate {entry.file}"})
    return rows


def inspected(entry: Entry, loaded: Loaded) -> dict[str, Json]:
    workflow = loaded.workflow
    nodes = [{"id": path, "type": node.type, "dependsOn": node.depends_on} for path, node in flattened(workflow.nodes)]
    more = {"risk": risk_of(workflow).to_json(), "warnings": [each.to_json() for each in loaded.warnings]}
    return {"file": entry.file, "place": entry.source.place, **workflow.to_json(), "nodes": nodes, **more}


def described(entry: Entry, loaded: Loaded) -> str:
    workflow = loaded.workflow
    inputs = [f"  {name}: {clip(as_text(value), 100)}" for name, value in workflow.inputs.items()]
    parts = [
        "\n".join(filter(None, [f"{workflow.meta.name} ({entry.file})", workflow.meta.description])),
        "\n".join(["Inputs, with their defaults:", *inputs]) if inputs else "",
        drawn(boxes_of(workflow.nodes)),
        risk_in_words(risk_of(workflow)),
        "\n".join(map(str, loaded.warnings)),
    ]
    return "\n\n".join(filter(None, parts))


def risk_in_words(risk: Risk) -> str:
    facts = {
        "reads": "the repository" if risk.reads else "only its prompts",
        "runs": "; ".join(clip(line, 100) for line in risk.runs[:20]) or "nothing",
        "writes": ", ".join(risk.writes[:20]) or "nothing",
        "spends": f"at most ${risk.max_usd:g}, {risk.max_agent_runs:,} agent runs and {risk.max_minutes:g} minutes",
        "gates": ", ".join(risk.gates[:20]) or "none",
    }
    lines = (f"  {label + ':':8}{fact}" for label, fact in facts.items())
    return "\n".join([f"Risk: {risk.level} ({'; '.join(risk.reasons)})", *lines])


def compared(differences: Sequence[Difference], before: Risk, after: Risk) -> str:
    lines = [line for each in differences for line in _lines(each)]
    if before.level != after.level:
        lines.append(f"\nThe risk goes from {before.level} to {after.level}: {'; '.join(after.reasons)}.")
    return "\n".join(lines) or "They mean the same."


def _lines(difference: Difference) -> Iterator[str]:
    where = ": ".join(filter(None, [difference.node, difference.key]))
    before, after = as_text(difference.before), as_text(difference.after)
    if difference.change != "changed":
        yield f"+ {where} ({after})" if difference.change == "added" else f"- {where} ({before})"
    elif "\n" in before.strip() + after.strip():
        yield f"~ {where}"
        changed = list(unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
        yield from (f"    {line}" for line in changed if not line.startswith("@@"))
    else:
        yield f"~ {where}: {before} → {after}"
