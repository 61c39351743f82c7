"""Reading what `evaluate --json` prints."""

import json


def measures_in(text):
    """Leave out the tables."""
    return {key: value for key, value in json.loads(text).items() if not isinstance(value, dict)}
