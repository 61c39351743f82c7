# A grid of your own: each loss with each C, scored on held-out lines, as one table.
#
#   make -j2 -f examples/grid/Makefile
#   make -j2 -f examples/grid/Makefile CS="10 100 1000 10000"    trains only what is new
#
# Files are named for their settings. After changing TRAIN or HELD_OUT, give another OUT.

SVMSTRUCT ?= svmstruct
TRAIN ?= examples/pumps/train.dat
HELD_OUT ?= examples/pumps/test.dat
LOSSES ?= hinge f1
CS ?= 10 100 1000
MEASURE ?= f1
OUT ?= build/grid

RUNS := $(foreach loss,$(LOSSES),$(foreach c,$(CS),$(OUT)/$(loss)_$(c)))
setting = $(word $1,$(subst _, ,$*))

.PHONY: table
.SECONDARY:
.DELETE_ON_ERROR:

table: $(RUNS:=.scores)
	@for run in $(RUNS); do \
		printf '%-20s' "$${run##*/}"; grep '^$(MEASURE) ' $$run.scores || exit 1; \
	done

$(OUT)/%.model: $(TRAIN)
	@mkdir -p $(@D)
	$(SVMSTRUCT) learn -q --loss $(call setting,1) -c $(call setting,2) $< $@

$(OUT)/%.predictions: $(OUT)/%.model $(HELD_OUT)
	$(SVMSTRUCT) classify -q $(HELD_OUT) $< $@

$(OUT)/%.scores: $(OUT)/%.predictions
	$(SVMSTRUCT) evaluate -q $(HELD_OUT) $< > $@
