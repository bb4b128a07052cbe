"""Finds what would make a wheel fail for its users. docs/audit.md describes each check."""

from mlwheel.audit.auditor import audit_wheel
from mlwheel.audit.report import Report
from mlwheel.audit.subject import Native, Options

__all__ = ["Native", "Options", "Report", "audit_wheel"]
