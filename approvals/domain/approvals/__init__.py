"""Asking people: approvals, standing grants and escalations."""
