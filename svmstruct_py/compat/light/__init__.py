"""svm_learn and svm_classify"""
