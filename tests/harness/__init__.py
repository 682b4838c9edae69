"""Real servers, a small client, and the judging of findings. See tests/README.md."""

from .client import Client, Record, ServerError, unique, wait_until
from .installation import ROOT, Installation, installations
from .server import Server
from .verdicts import judge_findings

__all__ = [
    "ROOT",
    "Client",
    "Installation",
    "Record",
    "Server",
    "ServerError",
    "installations",
    "judge_findings",
    "unique",
    "wait_until",
]
