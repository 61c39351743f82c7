"""The benchmark, and the steps of the experiments that `svmstruct` has no command for."""
