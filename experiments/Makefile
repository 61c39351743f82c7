# The experiments; see docs/dev/experiments.md. Run it from the checkout's root, as its Makefile does.
# rules/ says how each file is made, and pages/ which of them a table shows.

PYTHON ?= python3
SVMSTRUCT ?= $(PYTHON) -m svmstruct_py
DATA ?= ../shared/data
OUT ?= build/experiments
# A change to any of these redoes every step.
CODE ?= $(shell find svmstruct_py data_formats cython_ext -name '*.py' -o -name '*.so')

EXPERIMENTS := accuracy methods reuters naive-bayes parsing coreference alignment
.DEFAULT_GOAL := experiments
.PHONY: experiments $(EXPERIMENTS)

include $(addprefix experiments/rules/,steps.mk arguments.mk data.mk $(EXPERIMENTS:=.mk))

# The runs that a page names as {run.measure}, and the pictures that it shows.
named_runs = $(sort $(shell grep -oE '[{][a-z0-9-]+[.]' $1 | tr -d '{.'))
named_pictures = $(addprefix $(OUT)/,$(shell grep -oE 'runs/[a-z0-9-]+[.]png' $1))
is_left_out = $(if $(LONG),,$(filter $(LONG_RUNS),$1))
reasons = $(or $(call missing,$(RUNS)/$1.scores),$(if $(call is_left_out,$1),long))

# $(call section,EXPERIMENT,PAGE,NAMED RUNS)
section = \
	$(eval done.$1 := $(strip $(foreach name,$3,$(if $(call reasons,$(name)),,$(name))))) \
	$(call step,$(OUT)/$1.md,$2 experiments/page.py $(done.$1:%=$(RUNS)/%.scores) \
		$(filter $(done.$1:%=$(RUNS)/%.png),$(call named_pictures,$2)), \
		$(PYTHON) -m experiments.page $2 $(OUT)/$1.md $(words.$1) $(addprefix --run ,$(done.$1)) \
		$(foreach name,$3,$(addprefix --skip $(name) ,$(call reasons,$(name)))))

$(foreach each,$(EXPERIMENTS),$(call section,$(each),experiments/pages/$(each).md,\
	$(call named_runs,experiments/pages/$(each).md)))

SECTIONS := experiments/pages/top.md $(EXPERIMENTS:%=$(OUT)/%.md)
$(call step,$(OUT)/results.md,$(SECTIONS),cat $(SECTIONS) > $(OUT)/results.md)

require_data = $(if $(strip $(foreach each,$1,$(done.$(each)))),,\
	$(error $(DATA) has none of the data for $@. Set DATA; see docs/dev/experiments.md))

experiments: $(OUT)/results.md
	@$(call require_data,$(EXPERIMENTS))
	@echo "The results are in $<"

$(EXPERIMENTS): %: $(OUT)/%.md
	@$(call require_data,$@)
	@grep -v '^!\[' $< | cat -s
