"""Grew requests, compiled to SQL."""
