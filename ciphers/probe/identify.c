/* Says which library a file is, and which of the standard ciphers it has. */
#include "library.h"
#include "program.h"
#include "text.h"

#include <link.h>
#include <stdio.h>

/* The file that defines the engine's marker, if that is not the library but one that it links to.
 */
static const char *lender(void *library, const engine *source) {
    Dl_info place;
    struct link_map *own;
    void *marker = source->marker != NULL ? dlsym(library, source->marker) : NULL;
    bool is_lent = marker != NULL && dlinfo(library, RTLD_DI_LINKMAP, (void *)&own) == 0 &&
                   dladdr(marker, &place) != 0 && strcmp(place.dli_fname, own->l_name) != 0;
    return is_lent ? place.dli_fname : NULL;
}

static const engine *engine_of(void *library) {
    const char *linked = NULL;
    for (const engine *const *source = engines; *source != NULL; source++) {
        const char *other = lender(library, *source);
        if (other != NULL) {
            linked = other;
        } else if (library_version(library, *source) != NULL) {
            return *source;
        }
    }
    if (linked != NULL) { /* its results would get the wrong name */
        refuse("it only links to the library with the ciphers: name %s", linked);
    }
    refuse("it lacks the version symbol of every library that aeslab knows");
}

static int run(const options *given) {
    cipher_request request = {.library = option_required(given, "--library")};
    void *library = open_library(request.library);
    const engine *source = engine_of(library);
    const char *names[MAX_NAMES] = {NULL};
    for (size_t i = 0, count = 0; standard_name(i) != NULL; i++) {
        cipher chosen;
        request.name = standard_name(i);
        if (load_cipher(source, &request, &chosen)) {
            names[count++] = request.name;
        }
    }
    putchar('{');
    print_json_field("engine", source->name, ", ");
    print_json_field("version", library_version(library, source), ", ");
    print_json_field("ciphers", join(names, " ", " ").text, "}\n");
    return 0;
}

const command identify_command = {"identify",
                                  "say which library a file is, as JSON",
                                  "--library FILE",
                                  "--library libnettle.so.8",
                                  run,
                                  NULL};
