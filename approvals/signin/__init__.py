"""Signing in, through django-allauth."""
