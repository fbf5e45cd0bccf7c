"""The history in time order: the share of repeat failures whose advice their session would have been told."""

from collections import Counter, defaultdict
from contextlib import closing

from bench.programs import Programs, row
from forge.config.paths import Home
from forge.config.settings import SettingsFile
from forge.events.log.database import open_for_reading
from forge.projections.findings import lessons, telling
from forge.projections.findings.identity import Mined
from forge.projections.mining.evidence import FAMILY
from forge.projections.query import Context, ProjectParams

_STARTS = f"""SELECT {FAMILY}, min(start_at) FROM view_sessions JOIN view_turns USING (session)
              JOIN sessions ON key = session GROUP BY 1"""


def run(programs: Programs) -> None:
    programs.forge("import")
    home = Home(str(programs.forge_home))
    with closing(open_for_reading(home.database, home.index)) as db:
        counts = _replay(Context(db, SettingsFile(home.settings).current()))
    for name, whole in (("all", counts["repeats"]), ("those with advice", counts["advised"])):
        share = f"{counts['told'] / whole:.0%}" if whole else ""
        row(f"Repeats told ahead, of {name}", f"{counts['told']} of {whole}", share)


def _replay(context: Context) -> Counter[str]:
    """A repeat is a failure of a lesson that another session had met, in any project, before this one started."""
    starts, repeats = dict(context.db.execute(_STARTS)), defaultdict(list)
    for group in Mined(context, lessons.KIND, ProjectParams(all=True)).here.listed.values():
        for each in group.occurrences:
            if each.project and group.occurrences[0].at < starts.get(each.family, 0):
                repeats[each.project, starts[each.family]].append(each.position)
    # What a failure calls for is judged with hindsight, and what was told only from what came before.
    called_for = {
        occurrence.position: each
        for project in {project for project, _ in repeats}
        for each in telling.confirmed(context, project)
        for occurrence in each.occurrences
    }
    counts: Counter[str] = Counter()
    for (project, start), positions in repeats.items():
        chosen = telling.choose(telling.weigh(context, project, start), [], start)
        told = {name for each, standing in chosen if standing == "told" for name in (each.lesson, each.text)}
        advised = [called_for[each] for each in positions if each in called_for]
        were_told = sum(each.id in told or each.advice in told for each in advised)
        counts.update(repeats=len(positions), advised=len(advised), told=were_told)
    return counts
