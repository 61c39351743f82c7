# Naive Bayes on word counts and the SVM on TF-IDF (Joachims 2002), by the break-even point.

MIN_COUNTS ?= 1 3 10 30 100
SVM_CS ?= 1000 3000 10000

# $(call learner,NAME,TRAIN TEST,OPTIONS,FLAG,VALUES) chooses on the last quarter of TRAIN.
learner = \
	$(foreach part,start end,$(call convert,$1.$(part).svm,$(word 1,$2),quarters,$(part))) \
	$(foreach value,$5,\
		$(call run,$1-$(value),multilabel,$2,$3 $4 $(value)) \
		$(call run,$1-$(value)-held-out,multilabel,\
			$(MADE)/$1.start.svm $(MADE)/$1.end.svm,$3 $4 $(value)) \
		$(call candidate,$1,$1-$(value),$4 $(value))) \
	$(call script,$(RUNS)/$1.scores,\
		$(MADE)/$1.end.svm $(word 2,$2) $(runs.$1:=.predictions) $(runs.$1:=-held-out.predictions),\
		choosing,break-even $(candidates.$1) $(MADE)/$1.end.svm $(word 2,$2))

$(call learner,bayes,$(MADE)/reuters-counts.train.svm $(MADE)/reuters-counts.test.svm,\
	--method generative,--min-count,$(MIN_COUNTS))
$(call learner,tf-idf,$(MADE)/reuters-tf-idf.train.svm $(MADE)/reuters-tf-idf.test.svm,\
	--pairs none,-c,$(SVM_CS))
