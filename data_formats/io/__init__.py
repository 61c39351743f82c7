"""Files, folders and streams, in and out."""
