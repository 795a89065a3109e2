# libFuzzer targets under ASan and UBSan. `make run [FUZZ_SECONDS=N]`; findings go to BUILD.
ROOT    := ../../..
CIPHERS := $(ROOT)/ciphers
NIST    := $(ROOT)/experiments/native/nist
BUILD   := $(ROOT)/build/fuzz
FUZZ_SECONDS ?= 30

TARGETS  := arguments decrypt nist
SANITIZE := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FLAGS    := -std=c11 -Wall -Wextra -D_GNU_SOURCE -I$(BUILD)/library -I$(NIST) \
  $(addprefix -I$(CIPHERS)/,include src cli timing)
AESTOOL  := $(filter-out %/bound.c %/count.c %/rates.c,$(wildcard $(CIPHERS)/cli/*.c $(CIPHERS)/cli/commands/*.c))
OBJECTS  := $(AESTOOL:$(CIPHERS)/%.c=$(BUILD)/%.o)
LIBRARY  := $(BUILD)/library/libaeslab.a

.PHONY: run lint FORCE $(TARGETS)
.SECONDARY:
run: $(TARGETS)

$(TARGETS): %: $(BUILD)/fuzz-%
	@mkdir -p $(BUILD)/corpus/$*
	@[ ! -f $*.seeds ] || awk '{ printf "%s\n%032d", $$0, 0 > ("$(BUILD)/corpus/$*/seed" NR) }' $*.seeds
	@$< $(BUILD)/corpus/$* -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=30 \
	    -close_fd_mask=1 -artifact_prefix=$(BUILD)/$*- 2> $(BUILD)/$*.log < /dev/null || \
	    { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

$(LIBRARY): FORCE
	@$(MAKE) -s -C $(CIPHERS) CC=clang CFLAGS="$(SANITIZE)" BUILD=../build/fuzz/library \
	    ../build/fuzz/library/libaeslab.a

$(BUILD)/cli/%.o: $(CIPHERS)/cli/%.c $(wildcard *.h $(CIPHERS)/cli/*.h $(CIPHERS)/cli/*/*.h) $(LIBRARY)
	@mkdir -p $(@D)
	@clang $(FLAGS) $(SANITIZE) -include redirect.h -c $< -o $@

$(BUILD)/fuzz-nist: nist.c $(wildcard $(NIST)/*.[ch])
	@mkdir -p $(@D)
	@clang $(FLAGS) $(SANITIZE) -fsanitize=fuzzer $(filter %.c,$^) -lm -o $@

$(BUILD)/fuzz-%: %.c sandbox.c $(CIPHERS)/timing/cpus.c $(OBJECTS) $(LIBRARY)
	@clang $(FLAGS) $(SANITIZE) -fsanitize=fuzzer $^ -o $@

lint:
	clang-format --dry-run --Werror *.[ch]
	clang-tidy --quiet *.c -- $(FLAGS)
