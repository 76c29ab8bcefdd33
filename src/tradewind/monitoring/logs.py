"""The server's own log, as text or as one JSON object per line."""

import json
import logging
from datetime import UTC, datetime

from tradewind.config import Settings


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "timestamp": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            "logger": record.name,
            "pid": record.process,
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


class OnceAMinute(logging.Filter):
    """During an outage, every try and every request has the same warning."""

    def __init__(self) -> None:
        self._minute, self._said = 0.0, set[str]()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING:
            return True
        if (minute := record.created // 60) != self._minute:
            self._minute, self._said = minute, set()
        is_new = (text := f"{record.msg} {record.args}") not in self._said
        self._said.add(text)
        return is_new


def set_up_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(OnceAMinute())
    if settings.logging.json_logs:
        handler.setFormatter(JsonLines())
        logging.captureWarnings(True)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING, handlers=[handler])
    logging.getLogger("tradewind").setLevel(logging.INFO)
