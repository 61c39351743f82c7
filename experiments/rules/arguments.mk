# What the command line may set. ARGS is the short way for an experiment that is the only goal.

FLAGS.parsing := --train --test --max-length
FLAGS.coreference := --train --test
FLAGS.alignment := --validate
JOINED := $(subst --train ,--train=,$(subst --test ,--test=,$(subst --max-length ,--max-length=,$(strip $(ARGS)))))
argument = $(if $(filter $1,$(MAKECMDGOALS)),$(patsubst $2=%,%,$(filter $2=%,$(JOINED))))
KNOWN := $(if $(word 2,$(MAKECMDGOALS)),,$(FLAGS.$(MAKECMDGOALS)))
UNKNOWN := $(filter-out $(filter --validate,$(KNOWN)) $(KNOWN:==%),$(JOINED))
$(if $(UNKNOWN),$(error ARGS cannot have $(UNKNOWN) here; see docs/dev/experiments.md))

TREEBANK ?= $(call argument,parsing,--train) $(call argument,parsing,--test)
MAX_LENGTH ?= $(or $(call argument,parsing,--max-length),10)
DOCUMENTS ?= $(call argument,coreference,--train) $(call argument,coreference,--test)

$(foreach name,DATA OUT,$(if $(filter 1,$(words $($(name)))),,\
	$(error $(name) must be one folder. Make cannot take a space in its path, so use a link)))
$(foreach name,TREEBANK DOCUMENTS,$(if $(filter 0 2,$(words $($(name)))),,\
	$(error give both a training and a test path, and not "$(strip $($(name)))")))
$(foreach path,$(TREEBANK) $(DOCUMENTS),$(if $(wildcard $(path)),,$(error $(path) does not exist)))

# A folder's own date misses a change to a file in it.
with_contents = $1 $(if $(wildcard $1/.),$(shell find -L $1/ ! -path '*[ :;=%]*'))
