# The SP 800-22 engine. Without contraction, every architecture rounds its statistics alike.
NIST_SOURCES := $(wildcard nist/*.c)
PRODUCTS     += $(OUT)/libnist.so
SLOW_TESTS   += check-nist-bounds

$(OUT)/libnist.so: $(NIST_SOURCES) $(wildcard nist/*.h) nist/module.mk | $(OUT)
	$(CC) $(FLAGS) $(CFLAGS) -O3 -ffp-contract=off -shared $(LDFLAGS) -o $@.new $(NIST_SOURCES) -lm
	mv $@.new $@

.PHONY: check-nist-bounds
check-nist-bounds: | $(BUILD)
	$(CC) $(FLAGS) -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
	    -o $(BUILD)/nist-bounds nist/tests/bounds.c $(NIST_SOURCES) -lm
	$(BUILD)/nist-bounds
