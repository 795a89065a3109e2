# Builds every native part that the Python package loads or runs, into OUT.
# Each subfolder's module.mk adds its files to PRODUCTS, with a rule for each, and any checks
# under sanitizers to SLOW_TESTS.
OUT     ?= ../aeslab/_native
BUILD   ?= build
CIPHERS := ../../ciphers
CFLAGS  ?= -O2
FLAGS   := -std=c11 -Wall -Wextra -fPIC

PRODUCTS   :=
SLOW_TESTS :=
LINTED     := $(shell find . -name '*.[ch]' -not -path './build/*')

.DEFAULT_GOAL := all
include $(wildcard */module.mk)

.PHONY: all ciphers lint test-slow
all: ciphers $(PRODUCTS)

test-slow: $(SLOW_TESTS)

# Renamed into place, so that a running program never sees half a file.
ciphers: | $(OUT)
	$(MAKE) -C $(CIPHERS) BUILD=../experiments/native/$(BUILD)/ciphers all probe
	rm -f $(OUT)/cipherhost $(OUT)/leakprobe
	for file in aestool probe libaeslab.so; do \
	    cmp -s $(BUILD)/ciphers/$$file $(OUT)/$$file || \
	    { cp $(BUILD)/ciphers/$$file $(OUT)/$$file.new && mv $(OUT)/$$file.new $(OUT)/$$file; }; done

$(OUT) $(BUILD):
	mkdir -p $@

lint:
	clang-format --dry-run --Werror $(LINTED)
	printf '%s\n' $(filter %.c,$(LINTED)) | xargs -P 2 -I{} clang-tidy --quiet {} -- $(FLAGS)
