# cipherhost runs OpenSSL, a plug-in or a command with aestool's protocols, and shares its code.
CIPHERHOST_SOURCES := $(wildcard cipherhost/*.c) $(CIPHERS)/timing/clocks.c $(CIPHERS)/timing/cpus.c \
    $(addprefix $(CIPHERS)/cli/,fail.c files.c hex.c options.c patterns.c)
CIPHERHOST_FLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(CIPHERS)/src
# The library is built by a phony target, so its sources stand for it.
CIPHERHOST_DEPENDS := $(wildcard cipherhost/* include/*.h $(addprefix $(CIPHERS)/, \
    cli/*.[ch] timing/* include/* src/*.[ch] src/*/*.[ch] src/*/*/*.[ch]))

PRODUCTS += $(OUT)/cipherhost

$(OUT)/cipherhost: $(CIPHERHOST_DEPENDS) | ciphers $(BUILD)
	$(CC) $(FLAGS) $(CFLAGS) -Dthread_cpu_seconds=thread_and_child_cpu_seconds \
	    -c $(CIPHERS)/timing/sampler.c -o $(BUILD)/cipherhost-sampler.o
	$(CC) $(FLAGS) $(CIPHERHOST_FLAGS) -DPROGRAM_NAME='"cipherhost"' $(CFLAGS) $(LDFLAGS) \
	    $(CIPHERHOST_SOURCES) $(BUILD)/cipherhost-sampler.o $(BUILD)/ciphers/libaeslab.a \
	    -pthread -ldl -o $(BUILD)/cipherhost
	mv $(BUILD)/cipherhost $@
