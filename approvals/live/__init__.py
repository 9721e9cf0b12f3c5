"""Telling waiting requests and open sockets of writes, whichever process made them."""
