"""Scanning, numbering and writing text."""
