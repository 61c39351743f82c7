# Each data set as TRAIN TEST. A file of DATA/tasks is made from the public files if it is absent.

given = $(foreach path,$(addprefix $(DATA)/,$1),\
	$(firstword $(wildcard $(path) $(path).gz $(path).bz2 $(path).xz) $(path)))
# $(call task,NAME,SUFFIX)
ready = $(call given,tasks/$1.train.$2 tasks/$1.test.$2)
task = $(if $(call missing,$(ready)),$(MADE)/$1.train.$2 $(MADE)/$1.test.$2,$(ready))
# $(call convert,FILE,INPUTS,COMMAND,ARGUMENTS)
convert = $(call script,$(MADE)/$1,$2,convert,$3 $2 $4)

CHUNKING := $(call given,conll2000/train.txt conll2000/test.txt)
SPANISH := $(call given,conll2002-es/esp.train conll2002-es/esp.testb)
# $(call encoding,FILES) is the option that they need, if any.
encoding = $(if $(filter $(SPANISH),$1),--encoding latin-1)
EWT := $(call given,ud-english-ewt/en_ewt-ud-train.conllu ud-english-ewt/en_ewt-ud-test.conllu)
OCR := $(call given,ocr-letters/train_struct.txt ocr-letters/test_struct.txt)
MQ2008 := $(call given,mq2008/train.txt mq2008/test.txt)
YEAST := $(call given,multilabel/yeast_train.svm multilabel/yeast_test.svm)
BALIFAM := $(call ready,align-balifam,fasta)

SCENE := $(call task,multilabel-scene,svm)
REUTERS := $(call task,reuters,svm)
CRAFT := $(call task,parse-craft,mrg)
PENN := $(call task,parse-wsj,mrg)
LITBANK := $(call task,coref-litbank,conll)

STORIES := $(call given,reuters21578/reuters21578.tar)
stories = $(call script,$(MADE)/$1.$2.svm,$(STORIES) experiments/convert.py,modapte,$(STORIES) $2 $3)
PENN_SAMPLE := $(call given,ptb-sample/wsj-sample-mrg.tar)
$(call convert,parse-wsj.train.mrg,$(PENN_SAMPLE),members,'wsj_0(0.|1[0-5]).[.]mrg')
$(call convert,parse-wsj.test.mrg,$(PENN_SAMPLE),members,'wsj_01[6-9].[.]mrg')
$(foreach part,train test,\
	$(call convert,parse-craft.$(part).mrg,$(call given,craft/craft-treebank.tar),members,'$(part)/[^/]*[.]tree') \
	$(call convert,coref-litbank.$(part).conll,\
		$(call given,litbank-coref/litbank-conll.tar litbank-coref/tenfold-splits.tar),listed,0/$(part).ids) \
	$(call convert,multilabel-scene.$(part).svm,$(call given,multilabel/scene-$(part).arff),arff,6) \
	$(call stories,reuters,$(part),tf-idf-plus-1) \
	$(call stories,reuters-tf-idf,$(part),tf-idf) \
	$(call stories,reuters-counts,$(part),counts))

# $(call both,NAME,TRAIN TEST,SCRIPT,ARGUMENTS) makes $(call parts,NAME) from the two.
parts = $(MADE)/$1.train $(MADE)/$1.test
both = $(foreach k,1 2,$(call script,$(word $k,$(parts)),\
	$(call with_contents,$(word $k,$2)),$3,$4 $(word $k,$2)))
