"""The originals' text models, to and from the problems that they can express."""
