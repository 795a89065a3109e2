PRODUCTS   += $(OUT)/libdieharder-buffer.so
SLOW_TESTS += check-unit-interval

$(OUT)/libdieharder-buffer.so: dieharder/buffer.c dieharder/unit_interval.h | $(OUT) $(BUILD)
	$(CC) $(FLAGS) $(CFLAGS) -shared $< -o $(BUILD)/$(@F)
	cp $(BUILD)/$(@F) $@.new && mv $@.new $@

.PHONY: check-unit-interval
check-unit-interval: | $(BUILD)
	$(CC) $(FLAGS) $(CFLAGS) dieharder/check_unit_interval.c -o $(BUILD)/$@
	$(BUILD)/$@
