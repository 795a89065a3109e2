# make [CC=...] [BUILD=dir]     BUILD/aestool, BUILD/libaeslab.a and BUILD/libaeslab.so
# make probe                    BUILD/probe
# make test | test-slow | lint | install [PREFIX=dir] [DESTDIR=dir] | clean
# make bench [BACKEND=name] [LIBRARIES="file ..."]

BUILD ?= build
CFLAGS ?= -O2
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

quote = '$(subst ','\'',$(1))'

.PHONY: all probe test test-slow lint bench install clean
.DELETE_ON_ERROR:

ifneq ($(words $(BUILD)),1)
# make cannot name a target with a space in it, so such a folder is reached through a link.
all probe test test-slow lint bench install:
	@mkdir -p $(call quote,$(BUILD)) && links=$$(mktemp -d /tmp/aeslab.XXXXXX) && \
	trap 'rm -r "$$links"' EXIT && ln -s "$$(cd $(call quote,$(BUILD)) && pwd)" "$$links/build" && \
	$(MAKE) --no-print-directory $@ BUILD="$$links/build"
else

VERSION := $(shell sed -n 's/.*define AESLAB_VERSION "\(.*\)"/\1/p' include/aeslab.h)
SONAME := libaeslab.so.0
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

# aeslab reads CFLAGS, these three and the ISA_ lines, to build a probe where there is no make.
SEARCH = -Iinclude -Isrc -Icommon -Iengines -Iharness -Icli -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
DIALECT = -std=c11 -Wall -Wextra -fPIC -fvisibility=hidden
NO_UNWINDING = -fno-asynchronous-unwind-tables
INCLUDES = $(SEARCH) -I$(BUILD)
FLAGS = $(strip $(DIALECT) $(CPPFLAGS) $(CFLAGS))

# Instruction sets are enabled file by file, so that one binary runs on every CPU of its kind.
ISA_aesni = -maes -mpclmul -msse4.1
ISA_aesni_avx = -maes -mpclmul -mavx
ISA_vaes256 = -maes -mpclmul -mavx2 -mvaes -mvpclmulqdq
ISA_vaes512 = $(ISA_vaes256) -mavx512f -mavx512bw -mavx512vl
ISA_armv8 = -march=armv8-a+crypto
# Packing the four columns into a vector slows the table code down, and so does a loop that the
# linker happens to place badly (by up to 8% on Skylake).
ISA_table = -fno-tree-vectorize -fno-tree-slp-vectorize -falign-loops=32
isa_flags = $(ISA_$(basename $(notdir $(1))))

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard $(1)))
LIBRARY := $(call objects,src/backends/$(ARCH)/*.c src/backends/*.c src/*.c src/modes/*.c)
SHARED := $(filter-out %/cli/main.o, \
  $(call objects,common/*.c engines/*.c harness/*.c cli/*.c cli/commands/*.c))
PROBE := $(call objects,probe/*.c)
# The leakage timer flushes all of the probe's static data before each cold call, so keep it small.
$(SHARED) $(PROBE): private UNWIND = $(NO_UNWINDING)
# Each program takes from these archives only what it uses.
ARCHIVES := $(BUILD)/shared.a $(BUILD)/libaeslab.a
link = $(CC) $(CFLAGS) $(LDFLAGS) $^ -pthread -o $@

all: $(BUILD)/aestool $(BUILD)/libaeslab.a $(BUILD)/libaeslab.so
probe: $(BUILD)/probe

# Replaces the target with its .new only if they differ, so that nothing is rebuilt needlessly.
update = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/build_info.h: FORCE
	@mkdir -p $(@D)
	@{ printf '// %s\n' $(call quote,$(CC) $(LDFLAGS)) "$$($(CC) --version | head -n 1)"; \
	  echo '#define BUILD_ARCHITECTURE "$(ARCH)"'; \
	  printf '%s\n' $(call quote,$(FLAGS)) | sed 's/[\\"]/\\&/g; s/.*/#define BUILD_FLAGS "&"/'; \
	} > $@.new && $(update)

# The dependency files say $(BUILD) literally, so that they hold however the folder is reached.
$(BUILD)/objects/%.o: %.c Makefile $(BUILD)/build_info.h
	@mkdir -p $(@D)
	$(CC) $(INCLUDES) $(FLAGS) $(call isa_flags,$<) $(UNWIND) -MMD -MP -MT '$$(BUILD)/objects/$*.o' -c $< -o $@

$(BUILD)/libaeslab.a: $(LIBRARY)
$(BUILD)/shared.a: $(SHARED)
$(ARCHIVES):
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/libaeslab.so: $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) $^ -o $@
	@ln -sf libaeslab.so $(BUILD)/$(SONAME)

$(BUILD)/aestool: $(call objects,cli/main.c) $(ARCHIVES)
	$(link)

$(BUILD)/probe: $(PROBE) $(ARCHIVES)
	$(link) -ldl

install: all
	install -D -m 755 $(BUILD)/aestool "$(DESTDIR)$(PREFIX)/bin/aestool"
	install -D -m 644 include/aeslab.h "$(DESTDIR)$(PREFIX)/include/aeslab.h"
	install -D -m 644 $(BUILD)/libaeslab.a "$(DESTDIR)$(LIBDIR)/libaeslab.a"
	install -m 755 $(BUILD)/libaeslab.so "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libaeslab.so"
	mkdir -p "$(DESTDIR)$(LIBDIR)/pkgconfig"
	printf '%s\n' 'includedir=$(PREFIX)/include' 'libdir=$(LIBDIR)' '' 'Name: aeslab' \
	  'Description: AES in ECB, CBC, CTR, GCM and GCM-SIV, with selectable back ends' \
	  'Version: $(VERSION)' 'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -laeslab' \
	  > "$(DESTDIR)$(LIBDIR)/pkgconfig/aeslab.pc"

# Absent from a source package that holds only the product.
-include checks.mk
-include $(wildcard $(addprefix $(BUILD)/objects/,*/*.d */*/*.d */*/*/*.d))

.PHONY: FORCE
endif

clean:
	rm -rf $(call quote,$(BUILD))
