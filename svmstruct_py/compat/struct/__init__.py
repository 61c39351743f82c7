"""The programs of SVM-multiclass, SVM-hmm, SVM-perf and SVM-rank."""
