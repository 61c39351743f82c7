"""From inputs as users write them to numbered feature rows, and the vocabularies between."""
