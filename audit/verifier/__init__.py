"""Checks the log without trusting what wrote it.

It shares no code with the writer, and needs only the standard library and `cryptography`, and for time stamps
`rfc3161_client`.
"""
