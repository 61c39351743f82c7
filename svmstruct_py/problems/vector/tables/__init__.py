"""Tables as the inputs of the vector problems: their labels, and their columns as features."""
