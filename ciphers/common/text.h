/* Lists, templates and JSON strings. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

enum { MAX_NAMES = 64 };

typedef struct {
    char text[512];
} joined;

/* `items` ends with null. `last` stands before the last of them, as in "a, b or c". */
joined join(const char *const *items, const char *separator, const char *last);

/* A copy to free. `pairs` has each placeholder, such as "{key}", then its value; then null. */
char *substitute(const char *text, const char *const *pairs);

/* Prints `"name": "value"` and then `after`. */
void print_json_field(const char *name, const char *value, const char *after);

static inline const char *json_bool(int value) {
    return value ? "true" : "false";
}

#endif
