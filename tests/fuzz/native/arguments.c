/* The first line is aestool's command line, and the rest is its input. */
#include "sandbox.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 40 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len) {
    static outcome result;
    char *words[MAX_WORDS + 1] = {strdup("aestool")};
    size_t count = 1;
    size_t start = 0;
    for (size_t at = 0; at < len && count < MAX_WORDS; at++) {
        if (data[at] == ' ' || data[at] == '\n') {
            /* Each word in a block of its own, so that reading past its end is seen. */
            words[count++] = strndup((const char *)data + start, at - start);
            start = at + 1;
        }
        if (data[at] == '\n') {
            break;
        }
    }
    run_aestool(words, data + start, len - start, &result);
    while (count > 0) {
        free(words[--count]);
    }
    return 0;
}
