# Tests, lint and benchmarks. Included by Makefile.

BACKEND ?= auto
MEGABYTES ?= 1000
VECTORS ?= ../../shared/vectors

PEERS := $(call objects,bench/peers.c)
INCLUDES += -Ibench

$(BUILD)/compare: $(call objects,bench/compare.c bench/duel.c) $(PEERS) $(ARCHIVES)
	$(link) -ldl

# Debian's OpenSSL and libgcrypt are years old, so conda-forge's join them. LIBRARIES adds others.
NEWEST := $(if $(shell command -v micromamba),$(addprefix $(BUILD)/newest/lib/,libcrypto.so libgcrypt.so))
$(BUILD)/newest/lib/libgcrypt.so: $(BUILD)/newest/lib/libcrypto.so
$(BUILD)/newest/lib/libcrypto.so:
	micromamba create -qy -p $(abspath $(BUILD)/newest) --override-channels -c conda-forge \
	  'openssl>=4' 'libgcrypt>=1.12'

bench: $(BUILD)/compare $(BUILD)/aestool $(NEWEST)
	@$(if $(NEWEST),,echo "SKIPPED: the newest OpenSSL and libgcrypt; install micromamba")
	@$(BUILD)/compare $(call quote,$(BACKEND)) $(NEWEST) $(LIBRARIES)
	@env -u OPENSSL_ia32cap -u OPENSSL_armcap \
	  python3 bench/file_speed.py $(BUILD)/aestool $(call quote,$(MEGABYTES))

$(BUILD)/run_tests: $(call objects,tests/*.c) $(PEERS) $(ARCHIVES)
	$(link) -ldl

test: all $(BUILD)/run_tests $(BUILD)/compare
	$(BUILD)/aestool selftest
	$(BUILD)/run_tests $(call quote,$(VECTORS)) 4000

# Unless the caller chose a number of jobs.
IN_PARALLEL = --no-print-directory --output-sync=target $(if $(filter -j%,$(MAKEFLAGS)),,-j2)

SLOW_CHECKS := $(addprefix slow-,sanitizers arm clang old_x86 install)
.PHONY: $(SLOW_CHECKS)

test-slow:
	@$(MAKE) $(IN_PARALLEL) $(SLOW_CHECKS)

slow-old_x86 slow-install: all $(BUILD)/run_tests
$(SLOW_CHECKS): slow-%:
	@MAKEFLAGS= sh tests/slow.sh $* $(BUILD) $(call quote,$(VECTORS))

C_FILES := $(shell find include src common engines harness cli probe bench tests -name '*.[ch]')
NATIVE_C := $(filter-out src/backends/aarch64/% src/backends/x86_64/%,$(filter %.c,$(C_FILES))) \
  $(wildcard src/backends/$(ARCH)/*.c)
TIDY_CHECKS := $(addprefix tidy-,$(NATIVE_C))
.PHONY: $(TIDY_CHECKS) tidy-arm

lint: $(BUILD)/build_info.h
	clang-format --dry-run --Werror $(C_FILES)
	@$(MAKE) $(IN_PARALLEL) $(TIDY_CHECKS) $(if $(filter aarch64,$(ARCH)),,tidy-arm)

# clang-tidy counts the warnings that it hid in system headers, so it is heard only if it fails.
tidy = report=$$(clang-tidy --quiet $(1) -- $(INCLUDES) $(FLAGS) $(call isa_flags,$(1)) $(2) 2>&1) \
  || { echo "$$report"; exit 1; }

# The tables are the same macros 2,048 times over, which takes minutes. One entry of each will do.
tidy-src/backends/table.c: SHORT_TABLES = -DAESLAB_SBOX_H '-DSBOX(X)=X(0x63)' '-DINVERSE_SBOX(X)=X(0x52)'
$(TIDY_CHECKS): tidy-%:
	@$(call tidy,$*,$(SHORT_TABLES))

tidy-arm:
	@if command -v aarch64-linux-gnu-gcc >/dev/null; then \
	  $(call tidy,src/backends/aarch64/armv8.c,--target=aarch64-linux-gnu); \
	else echo "SKIPPED: clang-tidy on armv8.c; install gcc-aarch64-linux-gnu"; [ "$$CI" != true ]; fi
