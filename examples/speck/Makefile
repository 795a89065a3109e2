CFLAGS ?= -O2 -g
HEADERS ?= ../../experiments/native/include

libspeck.so: speck.c $(HEADERS)/aeslab_plugin.h
	$(CC) -std=c11 -Wall -Wextra $(CFLAGS) -I$(HEADERS) -shared -fPIC speck.c -o $@
