"""The part of Airflow 2's API that outside systems call, as a translation to the routes of v2."""

from tradewind.api.routes.v1 import resources, runs
from tradewind.api.routing import Router

router = Router()
router.routes = runs.router.routes + resources.router.routes
