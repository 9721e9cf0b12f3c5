"""What auditors do with the log: searching it, reporting from it, taking evidence out, and verifying it."""
