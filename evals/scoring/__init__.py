"""Scoring one answer."""
