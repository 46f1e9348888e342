"""Changing the stored rows without training again."""
