"""An installation's settings, and where it keeps its files."""

from tradewind.config.loading import author_settings, load_settings, raw_settings
from tradewind.config.settings import Settings

__all__ = ["Settings", "author_settings", "load_settings", "raw_settings"]
