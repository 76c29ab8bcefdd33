"""`conf`: the settings by section and key, as text, including those that mean nothing to Tradewind."""

import json
import os
import pkgutil
from collections.abc import Callable
from typing import Any

from tradewind.config import author_settings, raw_settings
from tradewind.config.sources import OWN_KEYS, Sources
from tradewind.sdk import masking, providers
from tradewind.sdk.exceptions import AirflowConfigException
from tradewind.sdk.unset import NOTSET

_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
# Those that providers read without a fallback.
_AIRFLOW_DEFAULTS = {
    "core": {"executor": "LocalExecutor", "multi_team": "False", "unit_test_mode": "False"},
    "kerberos": {
        "ccache": "/tmp/airflow_krb5_ccache",
        "forwardable": "True",
        "include_ip": "True",
        "keytab": "airflow.keytab",
        "kinit_path": "kinit",
        "principal": "airflow",
        "reinit_frequency": "3600",
    },
    "email": {"ssl_context": "default"},
    "logging": {"delete_local_logs": "False", "remote_logging": "False"},
}


def _text(section: str, key: str) -> str | None:
    settings = author_settings()
    if (section, key) in OWN_KEYS:
        return None
    if section == "core" and key in ("dags_folder", "plugins_folder"):
        return str(settings.code_folders[key.removesuffix("_folder")])
    if found := Sources(os.environ, own_keys=False).get(section, key):
        masking.register([found.text] if found.is_secret else ())
        return found.text
    derived = {("api", "base_url"): settings.base_url, ("logging", "base_log_folder"): settings.logs_folder}
    value = derived.get((section, key)) or getattr(getattr(settings, section, None), key, None)
    return _defaults(section).get(key) if value is None else str(value).removesuffix(".0")


def _defaults(section: str) -> dict[str, str]:
    """For the keys that mean nothing to Tradewind: Airflow's default, or that of the provider which declares it."""
    found = dict(_AIRFLOW_DEFAULTS.get(section, {}))
    for provider in providers.installed().values():
        options = provider.data.get("config", {}).get(section, {}).get("options", {})
        found |= {key: str(option["default"]) for key, option in options.items() if option.get("default") is not None}
    return {key: text.replace("{AIRFLOW_HOME}", str(author_settings().code_home)) for key, text in found.items()}


class Configuration:
    def _read(self, section: str, key: str, fallback: Any, kind: str, convert: Callable[[str], Any]) -> Any:
        text = _text(section.lower(), key.lower())
        if text is None:
            if fallback is NOTSET:
                raise AirflowConfigException(f"The setting [{section}] {key} is not set")
            return fallback
        try:
            return convert(text)
        except (KeyError, ValueError, ImportError, AttributeError) as error:
            raise AirflowConfigException(f"The setting [{section}] {key} is {text!r}, which is not {kind}") from error

    def get(self, section: str, key: str, fallback: Any = NOTSET, **options: Any) -> Any:
        return self._read(section, key, fallback, "text", str)

    get_mandatory_value = get

    def getboolean(self, section: str, key: str, fallback: Any = NOTSET, **options: Any) -> Any:
        return self._read(
            section, key, fallback, "true or false", lambda text: _BOOLEANS[text.partition("#")[0].strip().lower()]
        )

    def getint(self, section: str, key: str, fallback: Any = NOTSET, **options: Any) -> Any:
        return self._read(section, key, fallback, "a whole number", int)

    def getfloat(self, section: str, key: str, fallback: Any = NOTSET, **options: Any) -> Any:
        return self._read(section, key, fallback, "a number", float)

    def getjson(self, section: str, key: str, fallback: Any = None, **options: Any) -> Any:
        return self._read(section, key, fallback, "JSON", lambda text: json.loads(text) if text else fallback)

    def getlist(self, section: str, key: str, delimiter: str = ",", fallback: Any = NOTSET, **options: Any) -> Any:
        return self._read(section, key, fallback, "a list", lambda text: [one.strip() for one in text.split(delimiter)])

    def getimport(self, section: str, key: str, fallback: Any = None, **options: Any) -> Any:
        path = self.get(section, key, fallback)
        return pkgutil.resolve_name(path) if path else None

    def has_option(self, section: str, option: str, **options: Any) -> bool:
        return _text(section.lower(), option.lower()) is not None

    def getsection(self, section: str) -> dict[str, str] | None:
        section = section.lower()
        keys = {key for name, key in raw_settings(os.environ) if name == section} | _defaults(section).keys()
        keys.update(getattr(getattr(author_settings(), section, None), "__struct_fields__", ()))
        return {key: text for key in sorted(keys) if (text := _text(section, key)) is not None} or None

    def has_section(self, section: str) -> bool:
        return self.getsection(section) is not None


conf = Configuration()
