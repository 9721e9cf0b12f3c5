"""Sentences for people, shared by the pages and the command line."""
