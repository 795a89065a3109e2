#include "program.h"

#include "fail.h"
#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef enum { UNKNOWN, FLAG, VALUED } option_kind;

static option_kind kind_of(const char *usage, const char *word, size_t len) {
    for (const char *at = usage; *at != '\0'; at += strspn(at, " \n[]()|")) {
        size_t token = strcspn(at, " \n[]()|");
        if (at[0] == '-' && token == len && strncmp(at, word, len) == 0) {
            return at[len] == ' ' ? VALUED : FLAG;
        }
        at += token;
    }
    return UNKNOWN;
}

typedef struct {
    const char *name;
    size_t name_len;
    const char *value; /* empty for a flag */
} option;

/* Reads `--flag`, `--name value` or `--name=value` and moves *index past it. */
static option next_option(const options *given, int *index) {
    const char *word = given->words[(*index)++];
    option found = {word, strcspn(word, "="), ""};
    int shown = found.name_len < 40 ? (int)found.name_len : 40;
    bool attached = word[found.name_len] == '=';
    option_kind kind = kind_of(given->usage, word, found.name_len);
    if (word[0] != '-') {
        /* It is not quoted, because it may be part of a key. */
        refuse("argument %d after the command belongs to no option; see --help", *index);
    }
    if (kind == UNKNOWN) {
        refuse("this command has no option %.*s; see --help", shown, word);
    }
    if (kind == FLAG && attached) {
        refuse("%.*s takes no value", shown, word);
    }
    if (kind == VALUED && !attached && *index == given->count) {
        refuse("%s needs a value", word);
    }
    if (kind == VALUED) {
        found.value = attached ? word + found.name_len + 1 : given->words[(*index)++];
    }
    return found;
}

bool usage_has(const char *usage, const char *name) {
    return kind_of(usage, name, strlen(name)) != UNKNOWN;
}

bool asks_for_help(const options *given) {
    for (int index = 0; index < given->count; next_option(given, &index)) {
        if (strcmp(given->words[index], "--help") == 0 || strcmp(given->words[index], "-h") == 0) {
            return true;
        }
    }
    return false;
}

/* The value of the next option of this name from *index on, or null. */
static const char *next_value(const options *given, const char *name, int *index) {
    while (*index < given->count) {
        option found = next_option(given, index);
        if (found.name_len == strlen(name) && strncmp(found.name, name, found.name_len) == 0) {
            return found.value;
        }
    }
    return NULL;
}

bool option_appears(const options *given, const char *name) {
    return next_value(given, name, &(int){0}) != NULL;
}

const char *option_text(const options *given, const char *name) {
    int index = 0;
    const char *value = next_value(given, name, &index);
    if (next_value(given, name, &index) != NULL) {
        refuse("%s is given twice", name);
    }
    return value;
}

const char **option_repeated(const options *given, const char *name) {
    if (!option_appears(given, name)) {
        option_required(given, name);
    }
    const char **values = allocate((given->count + 1) * sizeof *values);
    for (int index = 0, count = 0; index < given->count; count++) {
        values[count] = next_value(given, name, &index);
    }
    return values;
}

const char *option_required(const options *given, const char *name) {
    const char *value = option_text(given, name);
    if (value == NULL) {
        refuse("%s is required; see --help", name);
    }
    return value;
}

bool option_given(const options *given, const char *name) {
    return option_text(given, name) != NULL;
}

uint64_t option_number(const options *given, const char *name, uint64_t fallback, uint64_t least,
                       uint64_t most) {
    const char *text = option_text(given, name);
    if (text == NULL) {
        return fallback;
    }
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    bool is_number = isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0;
    if (!is_number || number < least || number > most) {
        refuse("%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%.40s'", name,
               least, most, text);
    }
    return number;
}

size_t option_choice(const options *given, const char *name, const char *const *choices) {
    const char *text = option_text(given, name);
    for (size_t i = 0; choices[i] != NULL; i++) {
        if (text == NULL || strcmp(text, choices[i]) == 0) {
            return i;
        }
    }
    refuse("%s must be one of %s, not '%.40s'", name, join(choices, ", ", ", ").text, text);
}
