"""What every caller may do at every route, by the route's pattern."""

from tests.approvals.access.table import api, audit, entrances, oversight, policy, team

PAGES = {f"admin/{route}": page for area in (oversight, policy, team, audit) for route, page in area.PAGES.items()}
ROUTES = {**{f"api/v1/{route}": call for route, call in api.CALLS.items()}, **api.OTHERS, **entrances.ROUTES, **PAGES}
SOCKETS = api.SOCKETS
