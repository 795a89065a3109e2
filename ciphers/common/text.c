#include "text.h"

#include "fail.h"

#include <stdio.h>
#include <string.h>

joined join(const char *const *items, const char *separator, const char *last) {
    joined list = {""};
    for (size_t i = 0; items[i] != NULL; i++) {
        size_t used = strlen(list.text);
        const char *before = items[i + 1] == NULL ? last : separator;
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i > 0 ? before : "", items[i]);
    }
    return list;
}

char *substitute(const char *text, const char *const *pairs) {
    char *filled = NULL;
    size_t len = 0;
    FILE *out = open_memstream(&filled, &len);
    if (out == NULL) {
        refuse("not enough memory");
    }
    while (*text != '\0') {
        const char *const *pair = pairs;
        while (*pair != NULL && strncmp(text, *pair, strlen(*pair)) != 0) {
            pair += 2;
        }
        if (*pair != NULL) {
            fputs(pair[1], out);
            text += strlen(*pair);
        } else {
            fputc(*text++, out);
        }
    }
    fclose(out);
    return filled;
}

void print_json_field(const char *name, const char *value, const char *after) {
    printf("\"%s\": \"", name);
    for (const unsigned char *c = (const unsigned char *)value; *c != '\0'; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\') {
            printf("\\u%04x", *c);
        } else {
            putchar(*c);
        }
    }
    printf("\"%s", after);
}
