"""The config file: YAML or JSON in, a `Configuration` out, or an error that names the line."""

from approvals.configfile.nodes import ConfigError
from approvals.configfile.reader import ConfigFile, read, read_draft
from approvals.configfile.writer import diff, write

__all__ = ["ConfigError", "ConfigFile", "diff", "read", "read_draft", "write"]
