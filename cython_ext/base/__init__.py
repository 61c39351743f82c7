"""Arrays, memory, sorting and vector arithmetic, for all the other loops."""
