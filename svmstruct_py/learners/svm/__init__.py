"""The structural SVM, and its solvers."""
