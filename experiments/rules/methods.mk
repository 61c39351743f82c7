# The four methods on three tagging tasks, each with its defaults.

$(foreach method,generative perceptron crf svm,\
	$(call run,spanish-$(method),sequence,$(SPANISH),\
		--method $(method) --template experiments/three_words.template) \
	$(call run,chunking-$(method),sequence,$(CHUNKING),--method $(method)) \
	$(call run,ocr-$(method),sequence,$(OCR),--method $(method)))
