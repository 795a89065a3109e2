# leakprobe times single encryptions by our own back ends or by a plug-in.
LEAKPROBE_SOURCES := $(wildcard leakage/*.c) cipherhost/plugin.c \
    $(addprefix $(CIPHERS)/,timing/clocks.c timing/cpus.c) \
    $(addprefix $(CIPHERS)/cli/,cipher.c fail.c files.c hex.c options.c)
# Unused static data is dropped, or a cold cache would flush it before every call.
LEAKPROBE_FLAGS := -ffunction-sections -fdata-sections -Wl,--gc-sections

PRODUCTS += $(OUT)/leakprobe

$(OUT)/leakprobe: $(wildcard leakage/*) $(CIPHERHOST_DEPENDS) | ciphers $(BUILD)
	$(CC) $(FLAGS) $(CIPHERHOST_FLAGS) -DPROGRAM_NAME='"leakprobe"' $(CFLAGS) $(LDFLAGS) \
	    $(LEAKPROBE_FLAGS) $(LEAKPROBE_SOURCES) $(BUILD)/ciphers/libaeslab.a \
	    -pthread -ldl -o $(BUILD)/leakprobe
	mv $(BUILD)/leakprobe $@
