from audit.models.entries import Entry, Payload
from audit.models.log import Checkpoint, Identity, Node, Position, Unsealed
from audit.models.schedule import SentCheckpoint, Verification

__all__ = [
    "Checkpoint",
    "Entry",
    "Identity",
    "Node",
    "Payload",
    "Position",
    "SentCheckpoint",
    "Unsealed",
    "Verification",
]
