"""Scripts and sequences that agents keep rewriting: one row for each need, and how to build its tool."""

from forge.projections.findings.candidates import build_order, grouping
from forge.projections.findings.candidates.row import Candidate as Candidate
from forge.projections.findings.candidates.row import Reading
from forge.projections.findings.finding import Group, Kind, Proposal, State
from forge.projections.query import Context


def _describe(context: Context, group: Group, state: State, tool: str | None) -> Candidate:
    reading = Reading(context, group)
    candidate = reading.candidate(KIND.name, state, tool)
    vars(candidate)["reading"] = reading  # No field, since a draft reads on where a listing stops.
    return candidate


def _draft(candidate: Candidate) -> Proposal:
    return build_order.of(candidate, vars(candidate)["reading"].plan())


KIND = Kind("candidate", "Tool candidates", "scripts that agents rewrite", "tool", grouping.group, _describe, _draft)
