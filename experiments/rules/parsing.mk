# The parsing table of Tsochantaridis et al. (2005), on CRAFT or on TREEBANK.

words.parsing = --word treebank '$(or $(word 2,$(TREEBANK)),CRAFT)' --word length '$(MAX_LENGTH)'

$(call both,trees,$(or $(strip $(TREEBANK)),$(CRAFT)),parsing,$(MAX_LENGTH))
parser = $(call run,trees-$1,parse,$(call parts,trees),--max-length $(MAX_LENGTH) $2)

$(call parser,pcfg,--method generative)
$(call parser,rules-f1,--features rules --loss f1)
$(call parser,rules,--features rules)
$(call parser,spans)
$(call parser,parents-pcfg,--parent-annotation --method generative)
$(call parser,parents-rules,--parent-annotation --features rules)
