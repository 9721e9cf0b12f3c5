from audit.models.entries import Entry, Payload

__all__ = ["Entry", "Payload"]
