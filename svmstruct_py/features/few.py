"""How many inputs it takes to show that they are unlike those of training."""

# A row is a token, a pair, or a line of a table. This much may be odd by chance.
FEW_EXAMPLES, FEW_ROWS = 3, 20
# Input that ends with fewer examples is still judged if it has this many rows.
MANY_ROWS = 50
