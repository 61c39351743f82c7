# The three searches and two baselines, on LitBank or on DOCUMENTS, whole and cut to 30 mentions.

words.coreference = --word documents '$(or $(word 2,$(DOCUMENTS)),LitBank)'

TEXTS := $(or $(strip $(DOCUMENTS)),$(LITBANK))
$(call both,mentions-all,$(TEXTS),coreference,cut)
$(call both,mentions-30,$(TEXTS),coreference,cut --mentions 30)

$(foreach set,mentions-all mentions-30,\
	$(foreach baseline,strings pairs,\
		$(call script,$(RUNS)/$(set)-$(baseline).predictions,$(call parts,$(set)),coreference,\
			baseline $(baseline) $(call parts,$(set))) \
		$(call score,$(set)-$(baseline),cluster,$(MADE)/$(set).test)) \
	$(call run,$(set)-tree,cluster,$(call parts,$(set))) \
	$(call run,$(set)-greedy,cluster,$(call parts,$(set)),--search greedy))
$(call run,mentions-all-muc,cluster,$(call parts,mentions-all),--loss muc)
$(call run,mentions-30-lp,cluster,$(call parts,mentions-30),--search lp)
