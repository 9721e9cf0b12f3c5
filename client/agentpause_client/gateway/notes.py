"""The gateway keeps nothing on disk. What must outlast it is a note among the memos of the caller's run."""

DELIVERED = "delivered"  # the caller has this call's answer, so the same call is now a new action
TASK = "task"  # the call that a task stands for
FATE = "fate"  # "sent" or "cancelled": whichever is stored first, in any process, excludes the other
KEY = "key"  # the call that a caller's own idempotency key, or a held read, stands for
