"""An installation's settings, and where it keeps its files."""

from tradewind.config.settings import Settings, author_settings, load_settings, raw_settings

__all__ = ["Settings", "author_settings", "load_settings", "raw_settings"]
