"""Readers and writers: bytes to plain records and back; no learning. Private."""
