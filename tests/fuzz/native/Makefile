# libFuzzer targets under ASan and UBSan. `make run [FUZZ_SECONDS=N]`; findings go to BUILD.
ROOT    := ../../..
CIPHERS := $(ROOT)/ciphers
NIST    := $(ROOT)/experiments/native/nist
BUILD   := $(ROOT)/build/fuzz
FUZZ_SECONDS ?= 30

TARGETS  := arguments decrypt nist
SANITIZE := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FLAGS    := -std=c11 -Wall -Wextra -D_GNU_SOURCE -I$(BUILD)/library -I$(NIST) \
  $(addprefix -I$(CIPHERS)/,include src common engines harness cli)
AESTOOL  := $(filter-out %/bound.c %/count.c,$(wildcard $(addprefix $(CIPHERS)/, \
  cli/*.c cli/commands/*.c common/*.c engines/builtin.c harness/workload.c)))
HEADERS  := $(wildcard *.h $(addprefix $(CIPHERS)/,*/*.h src/modes/*.h))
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
	@$(MAKE) -s -C $(CIPHERS) CC=clang CFLAGS="$(SANITIZE) -DNO_UNROLL" BUILD=../build/fuzz/library \
	    ../build/fuzz/library/libaeslab.a

$(OBJECTS): $(BUILD)/%.o: $(CIPHERS)/%.c $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@clang $(FLAGS) $(SANITIZE) -include redirect.h -c $< -o $@

$(BUILD)/fuzz-nist: nist.c $(wildcard $(NIST)/*.[ch])
	@mkdir -p $(@D)
	@clang $(FLAGS) $(SANITIZE) -fsanitize=fuzzer $(filter %.c,$^) -lm -o $@

$(BUILD)/fuzz-%: %.c sandbox.c $(addprefix $(CIPHERS)/harness/,clocks.c cpus.c) $(OBJECTS) $(LIBRARY)
	@clang $(FLAGS) $(SANITIZE) -fsanitize=fuzzer $^ -o $@

lint:
	clang-format --dry-run --Werror *.[ch]
	printf '%s\n' *.c | xargs -P 2 -I{} clang-tidy --quiet {} -- $(FLAGS)
