"""A plugin as inert data."""

from msgspec import Struct


class Plugin(Struct, kw_only=True):
    name: str
    source: str
    macros: list[str]
    listeners: list[str]
    timetables: list[str]
    operator_extra_links: list[str]
    global_operator_extra_links: list[str]
    # Tradewind loads none of what extends Airflow's web server.
    flask_blueprints: list[str] = []
    fastapi_apps: list[str] = []
    fastapi_root_middlewares: list[str] = []
    external_views: list[str] = []
    react_apps: list[str] = []
    ui_actions: list[str] = []
    appbuilder_views: list[str] = []
    appbuilder_menu_items: list[str] = []
    team_name: str | None = None
