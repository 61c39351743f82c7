# How a step is declared, and the steps of a run: model, predictions, scores and picture.

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.PHONY: FORCE

RUNS = $(OUT)/runs
MADE = $(OUT)/data

same = $(and $(findstring $1,$2),$(findstring $2,$1))
ifeq ($(filter 3.% 4.0 4.1,$(MAKE_VERSION)),)
contents = $(strip $(file <$1))
else
contents = $(if $(wildcard $1),$(strip $(shell cat $1)))
endif

# The given files that these are made from, and that do not exist.
missing = $(sort $(foreach file,$1,\
	$(if $(command.$(file)),$(missing.$(file)),$(if $(wildcard $(file)),,$(file)))))

# $(call step,FILE,INPUTS,COMMAND) declares a rule, after those of its inputs. FILE.command is
# written once COMMAND has succeeded, so a step that was cut short or has changed is done again.
step = $(eval command.$1 := $$(strip $$3))$(eval missing.$1 := $(call missing,$2))$(eval $(rule))
define rule
$1: $2 $(OUT)/.code $(if $(call same,$(call contents,$1.command),$(command.$1)),,FORCE)
	@mkdir -p $$(@D) && rm -f $$@ $$@.command
	$$(command.$$@)
	@printf '%s\n' '$$(subst ','\'',$$(command.$$@))' > $$@.command
endef

$(OUT)/.code: $(CODE)
	@mkdir -p $(@D) && touch $@

# $(call script,FILE,INPUTS,MODULE,ARGUMENTS): a step that svmstruct cannot do. FILE comes last.
script = $(call step,$1,$2 experiments/$(strip $3).py,$(PYTHON) -m experiments.$(strip $3) $4 $1)

# $(call join_files,FILE,INPUTS)
join_files = $(call step,$1,$2,cat $2 > $1)

# $(call score,NAME,PROBLEM,TEST) scores NAME.predictions, and can draw them.
evaluate = $(SVMSTRUCT) evaluate -q --json --problem $2 $(call encoding,$3) $3 $(RUNS)/$1.predictions
score = \
	$(call step,$(RUNS)/$1.scores,$3 $(RUNS)/$1.predictions,$(evaluate) > $(RUNS)/$1.scores) \
	$(call step,$(RUNS)/$1.png,$3 $(RUNS)/$1.predictions,\
		$(evaluate) --plot $(RUNS)/$1.png > /dev/null)

# $(call run,NAME,PROBLEM,TRAIN TEST,OPTIONS)
run = \
	$(call step,$(RUNS)/$1.model,$(word 1,$3) $(filter %.template,$4),\
		$(SVMSTRUCT) learn -q --problem $2 $(call encoding,$3) $4 $(LEARN) $(LEARN.$1) \
		--report $(RUNS)/$1.report $(word 1,$3) $(RUNS)/$1.model) \
	$(call step,$(RUNS)/$1.predictions,$(word 2,$3) $(RUNS)/$1.model,\
		$(SVMSTRUCT) classify -q $(call encoding,$3) \
		$(word 2,$3) $(RUNS)/$1.model $(RUNS)/$1.predictions) \
	$(call score,$1,$2,$(word 2,$3))
