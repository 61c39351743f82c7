# The three SVMs of Joachims (2005). A tie goes to the earlier setting, so close fits come first.

PRICES ?= 16 4 1 0.25
COST_FACTORS ?= 256 64 16 4 1
F1_CS ?= 1e6 1e5 1e4 1e3

HALF_1 := $(MADE)/reuters.half-1.svm
HALF_2 := $(MADE)/reuters.half-2.svm
$(foreach k,1 2,$(call convert,reuters.half-$k.svm,$(word 1,$(REUTERS)),half,$k))

# $(call NAME,RUN,TRAIN TEST,OPTIONS): `multilabel` has neither a free bias nor a cost factor.
hinge = $(call script,$(RUNS)/$1.predictions,$2,reuters,$3 $2)
f1_loss = $(call run,$1,multilabel,$2,--loss macro-f1 $3)

# $(call setting,SVM,LEARNER,NAME,OPTIONS) predicts the test file, and each half from the other.
setting = \
	$(call $2,$1-$3,$(REUTERS),$4) \
	$(call $2,$1-$3-half-1,$(HALF_2) $(HALF_1),$4) \
	$(call $2,$1-$3-half-2,$(HALF_1) $(HALF_2),$4) \
	$(call candidate,$1,$1-$3,$4)
candidate = $(eval runs.$1 += $(RUNS)/$2)$(eval candidates.$1 += --candidate $(RUNS)/$2 '$(strip $3)')

$(foreach price,64 $(PRICES),$(call setting,reuters-plain,hinge,$(price),--price $(price)))
$(foreach price,$(PRICES),$(foreach factor,$(COST_FACTORS),\
	$(call setting,reuters-cost,hinge,$(price)-$(factor),--price $(price) --cost-factor $(factor))))
$(foreach c,$(F1_CS),$(call setting,reuters-f1,f1_loss,$c,-c $c))

# $(call choose,SVM,WAYS,HELD-OUT FILES,ENDINGS OF THEIR PREDICTIONS)
choose = $(foreach way,$2,\
	$(call script,$(RUNS)/$1-$(way).predictions,\
		$3 $(foreach ending,.predictions $4,$(runs.$1:=$(ending))),choosing,\
		macro-f1 --$(way) $(candidates.$1) $(addprefix --gold ,$3) $(addprefix --ending=,$4)) \
	$(call score,$1-$(way),multilabel,$(word 2,$(REUTERS))))
choose_on_halves = $(call choose,$1,$2,$(HALF_1) $(HALF_2),-half-1.predictions -half-2.predictions)

$(call choose,reuters-plain,shared each,$(word 2,$(REUTERS)),.predictions)
$(call choose_on_halves,reuters-cost,shared each)
$(call choose_on_halves,reuters-f1,shared)

comma := ,
$(call f1_loss,reuters-f1-each,$(REUTERS),\
	-c cv --folds 2 --c-values $(subst $() ,$(comma),$(strip $(F1_CS))))
