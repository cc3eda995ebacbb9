"""The user's configuration: reading it, checking it, and expanding it into cases and recipes."""

from perftrail.config.load import DEFAULT_FILE, as_typed, load_config
from perftrail.config.schema import Config

__all__ = ["DEFAULT_FILE", "Config", "as_typed", "load_config"]
