# The SP 800-22 engine. Without contraction, every architecture rounds its statistics alike.
NIST_SOURCES := $(wildcard nist/*.c)
PRODUCTS     += $(OUT)/libnist.so

$(OUT)/libnist.so: $(NIST_SOURCES) $(wildcard nist/*.h) nist/module.mk | $(OUT)
	$(CC) $(FLAGS) $(CFLAGS) -O3 -ffp-contract=off -shared $(LDFLAGS) -o $@.new $(NIST_SOURCES) -lm
	mv $@.new $@
