"""What a new session in a project is told, and what each line has prevented."""

from starlette.responses import Response

from forge.actions import destinations
from forge.cli.dashboard.visit import Visit
from forge.config.hosts import HOSTS


def show(visit: Visit) -> Response:
    """Advice is for one project, so where pages cover all, there is a choice of those on this machine."""
    here = visit.workspace.project
    recorded = visit.ask("skills/use")["projects"] if visit.everywhere else []
    projects = destinations.projects_for(visit.workspace, recorded) or [here]
    project = visit.text("project") if visit.text("project") in projects else projects[0]
    host = visit.text("host") if visit.text("host") in HOSTS else None
    told = visit.workspace_in(project).ask("told", host=host)
    return visit.page("advice", project=project, projects=projects, hosts=HOSTS, **told)
