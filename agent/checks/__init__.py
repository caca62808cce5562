"""Holding a reply against its sources: figures, calls written as text, and the changes that were made."""
