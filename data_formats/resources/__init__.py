"""The files that options name: templates, word vectors and costs."""
