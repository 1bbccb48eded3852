"""Structural probes."""
