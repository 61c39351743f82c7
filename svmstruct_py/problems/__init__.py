"""The built-in problems. They are reached by name; their classes are private."""
