# The runs of the accuracy table that no other experiment has.

LONG_RUNS := ocr-rbf penn-40-rules penn-40-spans

$(call run,spanish,sequence,$(SPANISH))
$(call run,ewt,sequence,$(EWT))
$(call run,ocr-linear,sequence,$(OCR),-c 1000 -e 0.01)
$(call run,ocr-rbf,sequence,$(OCR),--kernel rbf)
$(call run,mq2008,rank,$(MQ2008))
$(call run,scene,multilabel,$(SCENE))
$(call run,scene-apart,multilabel,$(SCENE),--pairs none)
$(call run,yeast,multilabel,$(YEAST))
$(call run,yeast-apart,multilabel,$(YEAST),--pairs none)

$(foreach n,20 40,\
	$(call both,penn-$n,$(PENN),parsing,$n) \
	$(call run,penn-$n-pcfg,parse,$(call parts,penn-$n),--method generative) \
	$(call run,penn-$n-rules,parse,$(call parts,penn-$n),--features rules) \
	$(call run,penn-$n-spans,parse,$(call parts,penn-$n)))

words.accuracy = $(words.parsing) $(words.coreference)
