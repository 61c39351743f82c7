# Learned scores beside BLOSUM62: on the test file, and on three folds of the training file.

FOLDS := 1 2 3
$(foreach k,$(FOLDS),$(foreach part,train test,\
	$(call script,$(MADE)/families-$k.$(part),$(word 1,$(BALIFAM)),alignment,\
		fold $k $(words $(FOLDS)) $(part) $(word 1,$(BALIFAM)))))
$(call join_files,$(MADE)/families.test,$(FOLDS:%=$(MADE)/families-%.test))

# $(call NAME,RUN,TRAIN TEST,OPTIONS)
learned = $(call run,$1,align,$2,$3)
blosum62 = \
	$(call script,$(RUNS)/$1.predictions,$(word 2,$2),alignment,blosum62 $3 $(word 2,$2)) \
	$(call score,$1,align,$(word 2,$2))

# $(call aligner,RUN,NAME,OPTIONS)
aligner = \
	$(call $2,$1,$(BALIFAM),$3) \
	$(foreach k,$(FOLDS),$(call $2,$1-fold-$k,$(call parts,families-$k),$3)) \
	$(call join_files,$(RUNS)/$1-folds.predictions,$(FOLDS:%=$(RUNS)/$1-fold-%.predictions)) \
	$(call score,$1-folds,align,$(MADE)/families.test)

$(call aligner,blosum,blosum62)
$(call aligner,blosum-ends,blosum62,--free-ends)
$(call aligner,align,learned)
$(call aligner,align-context,learned,--context 2)
$(call aligner,align-local,learned,--mode local)
$(call aligner,align-all,learned,--all-columns)
