"""A candidate's draft: all that an agent needs to build the tool, and to tell whether it works."""

import re
import shlex

from forge.projections.findings import portable, template
from forge.projections.findings.candidates.row import DICTATED, Candidate, Invocation, Plan, script_name
from forge.projections.findings.drafting import RECORD, block, plain
from forge.projections.findings.finding import Proposal

_EXAMPLE_CHARS, _SCRIPT_CHARS, _WORDY_CHARS = 900, 20_000, 4000


def of(candidate: Candidate, plan: Plan) -> Proposal:
    title, file = plain(candidate.title), script_name(candidate.title, candidate.id)
    name = file.removesuffix(".sh")
    description = template.inert(f"Use to {title[0].lower()}{title[1:]}, instead of writing the commands by hand.")
    parts = [
        f"# Build a tool: {title}",
        *_purpose(candidate, plan),
        RECORD,
        *_parameters(candidate),
        *_variant(plan, file, candidate.id),
        *_mistakes(plan),
        *_acceptance(plan, file),
        "## Installing it",
        f"Try `{file}` on data that may be changed. Put how to call it, with one example, in `usage.md`. Then run:",
        block(
            f"forge-cli commit {name} --scope project --script {file} --candidate {candidate.id} \\\n"
            f"  --body-file usage.md --description {shlex.quote(description)}",
            "sh",
        ),
    ]
    if any(portable.SECRET in part for part in parts):
        parts.insert(2, f"`{portable.SECRET}` stands where a secret was taken out. Read it from the environment.")
    tool = re.sub(r"^(?=\d)", "tool_", name.replace("-", "_"))
    return Proposal(
        name, description, plain("\n\n".join(parts)), "tool", tool, script=plan.script and plain(plan.script)
    )


def _purpose(candidate: Candidate, plan: Plan) -> list[str]:
    cost = f"{candidate.calls} calls in {candidate.sessions} sessions have cost about {candidate.tokens:,} tokens"
    parts = [f"{cost}; {candidate.failures} of them failed." if candidate.failures else f"{cost}."]
    if candidate.existing:
        parts.append(f"The project already has this: {candidate.existing}. Try telling agents of it before you build.")
    if (usual := candidate.output_chars // candidate.calls) > _WORDY_CHARS:
        parts.append(f"A call printed {usual:,} characters on average, so the tool saves most by printing less.")
    parts += [DICTATED] * candidate.dictated
    return parts if plan.script else [*parts, plan.task or "Do what the variant below does, in one script."]


def _parameters(candidate: Candidate) -> list[str]:
    if not candidate.varies:
        return []
    lines = (f"{each.name.upper()}: {' | '.join(each.values)}" for each in candidate.varies)
    return [
        "## Parameters",
        "These are what differed between calls that were otherwise the same:",
        block("\n".join(lines)),
    ]


def _variant(plan: Plan, file: str, finding: str) -> list[str]:
    best = plan.invocations[0]
    if plan.script:
        return [
            "## The script",
            f"{plan.covered} calls that worked differ only in their arguments. This does what they did, "
            f"from the project's top folder. `forge-cli draft {finding} --script {file}` saves it.",
            block(plan.script.rstrip(), "bash", _SCRIPT_CHARS),
        ]
    heading = "## The best working variant" if best.worked else "## A variant, which was not seen to work"
    care = ["It deletes, forces or overrides something. Ask the user before the tool does so too."] * plan.harmful
    return [heading, *care, block(best.command, "sh", _SCRIPT_CHARS)]


def _mistakes(plan: Plan) -> list[str]:
    shown = [f"{block(each.command, 'sh', 400)}\n\nfailed with\n\n{block(each.error)}" for each in plan.mistakes]
    return ["## How other calls failed", *shown] if shown else []


def _acceptance(plan: Plan, file: str) -> list[str]:
    shown = [_example(each, file, at == 0) for at, each in enumerate(plan.invocations) if each.worked]
    intro = "These are real calls. On today's data, the tool should give output of the same shape."
    return ["## Acceptance examples", intro, *shown] if shown else []


def _example(call: Invocation, file: str, is_best: bool) -> str:
    if call.arguments is not None:
        what = block(shlex.join([f"./{file}", *call.arguments]), "sh", _EXAMPLE_CHARS)
    else:
        what = "The best variant" if is_best else f"Another variant:\n\n{block(call.command, 'sh', _EXAMPLE_CHARS)}"
    joint = " " if is_best and call.arguments is None else "\n\n"
    if not call.output:
        return f"{what}{joint}printed nothing."
    size = f" {call.output_chars:,} characters, starting" if call.output_chars > len(call.output) + 80 else ""
    return f"{what}{joint}printed{size}\n\n{block(call.output)}"
