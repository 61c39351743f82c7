"""Labelling the nodes of a graph: forests, minimum cuts and the LP relaxation."""
