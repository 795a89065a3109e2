/* NIST's CAVP response files for ECB, CBC and GCM, and the same format for GCM-SIV. */
#include "cipher_options.h"
#include "harness.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    uint8_t bytes[256];
    size_t len;
} field;

typedef struct {
    field key, iv, plain, encrypted, aad, tag;
    bool must_fail;
} record;

typedef struct {
    const aeslab_backend *backend;
    const mode_info *mode;
    aeslab_direction direction;
    bool monte_carlo;
} section;

static mode_state keyed_state(const section *in, const record *r) {
    mode_state state;
    EXPECT_OK(in->mode->set_key(&state, &(key_spec){in->backend, in->direction, r->key.len, 0},
                                r->key.bytes));
    return state;
}

/* AESAVS 6.4: in ECB each output is the next input; in CBC the one after, and the IV fills in. */
static void run_monte_carlo(const section *in, mode_state *state, const record *r,
                            const field *input, uint8_t *out) {
    uint8_t next[BLOCK];
    uint8_t previous[BLOCK];
    memcpy(next, input->bytes, BLOCK);
    memcpy(previous, r->iv.bytes, BLOCK);
    for (int step = 0; step < 1000; step++) {
        EXPECT_OK(in->mode->crypt[in->direction](state, next, out, BLOCK));
        memcpy(next, in->mode->iv_len > 0 ? previous : out, BLOCK);
        memcpy(previous, out, BLOCK);
    }
}

static void check_untagged(const section *in, const record *r) {
    const field *input = in->direction == AESLAB_ENCRYPT ? &r->plain : &r->encrypted;
    const field *expected = in->direction == AESLAB_ENCRYPT ? &r->encrypted : &r->plain;
    mode_state state = keyed_state(in, r);
    EXPECT_OK(in->mode->start(&state, &(message){.iv = r->iv.bytes, .iv_len = r->iv.len}));
    field out;
    EXPECT(input->len > 0 && input->len == expected->len);
    if (in->monte_carlo) {
        run_monte_carlo(in, &state, r, input, out.bytes);
    } else {
        EXPECT_OK(in->mode->crypt[in->direction](&state, input->bytes, out.bytes, input->len));
    }
    EXPECT_SAME(out.bytes, expected->bytes, expected->len);
}

static void check_tagged(const section *in, const record *r) {
    mode_state state = keyed_state(in, r);
    size_t len = r->encrypted.len;
    bool gcm = in->mode == aeslab_mode_named("gcm"); /* whose tags may be short */
    field out;
    uint8_t tag[AESLAB_TAG];
    int status =
        gcm ? aeslab_gcm_open(&state.gcm_key, r->iv.bytes, r->iv.len, r->aad.bytes, r->aad.len,
                              r->encrypted.bytes, out.bytes, len, r->tag.bytes, r->tag.len)
            : aeslab_gcm_siv_open(&state.key, r->iv.bytes, r->iv.len, r->aad.bytes, r->aad.len,
                                  r->encrypted.bytes, out.bytes, len, r->tag.bytes);
    EXPECT(status == (r->must_fail ? AESLAB_BAD_TAG : AESLAB_OK));
    EXPECT_SAME(out.bytes, r->plain.bytes, len); /* zeros, if the record has no plaintext */
    if (r->must_fail) {
        return;
    }
    EXPECT_OK(gcm ? aeslab_gcm_seal(&state.gcm_key, r->iv.bytes, r->iv.len, r->aad.bytes,
                                    r->aad.len, r->plain.bytes, out.bytes, len, tag, r->tag.len)
                  : aeslab_gcm_siv_seal(&state.key, r->iv.bytes, r->iv.len, r->aad.bytes,
                                        r->aad.len, r->plain.bytes, out.bytes, len, tag));
    EXPECT_SAME(out.bytes, r->encrypted.bytes, len);
    EXPECT_SAME(tag, r->tag.bytes, r->tag.len);
}

static void read_field(record *r, const char *name, const char *value) {
    const struct {
        const char *name;
        field *place;
    } fields[] = {{"key", &r->key},      {"iv", &r->iv},
                  {"aad", &r->aad},      {"tag", &r->tag},
                  {"pt", &r->plain},     {"plaintext", &r->plain},
                  {"ct", &r->encrypted}, {"ciphertext", &r->encrypted}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (strcasecmp(name, fields[i].name) == 0) {
            field *place = fields[i].place;
            place->len = decode_hex(name, value, place->bytes, sizeof place->bytes);
        }
    }
    r->must_fail |= strcmp(name, "FAIL") == 0;
}

/* Gives the number of records. A blank line or the end of the file ends each one. */
static size_t check_records(FILE *file, const char *path, section in) {
    char line[1024];
    record r = {0};
    size_t checked = 0;
    size_t announced = 0;
    for (bool more = true; more;) {
        more = fgets(line, sizeof line, file) != NULL;
        const char *name = more ? strtok(line, " =\r\n") : NULL;
        if (name != NULL) {
            const char *value = strtok(NULL, " =\r\n");
            read_field(&r, name, value != NULL ? value : "");
            announced += strcasecmp(name, "count") == 0;
            if (name[0] == '[') {
                in.direction = strcmp(name, "[DECRYPT]") == 0 ? AESLAB_DECRYPT : AESLAB_ENCRYPT;
            }
        } else if (r.key.len > 0) {
            describe("%s, record %zu", path, ++checked);
            (in.mode->tag_len > 0 ? check_tagged : check_untagged)(&in, &r);
            r = (record){0};
        }
    }
    EXPECT(checked > 0 && checked == announced);
    return checked;
}

/* With -f, gzip passes a file that is not compressed through unchanged. */
static size_t check_file(const char *path, section in) {
    int ends[2];
    EXPECT(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        close(ends[0]);
        execlp("gzip", "gzip", "-dcf", "--", path, NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *file = fdopen(ends[0], "r");
    describe("%s, read through gzip", path);
    EXPECT(child > 0 && file != NULL);
    in.monte_carlo = strstr(strrchr(path, '/'), "MCT") != NULL;
    size_t records = check_records(file, path, in);
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    fclose(file);
    return records;
}

void test_vectors(const aeslab_backend *backend, const char *folder) {
    static const char *const folders[] = {"ECB", "CBC", "GCM", "GCM-SIV"};
    static const char *const modes[] = {"ecb", "cbc", "gcm", "gcm-siv"};
    size_t records = 0;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char pattern[PATH_MAX];
        glob_t found;
        snprintf(pattern, sizeof pattern, "%s/%s/*.rsp*", folder, folders[i]);
        describe("%s", pattern);
        EXPECT(glob(pattern, 0, NULL, &found) == 0);
        for (size_t file = 0; file < found.gl_pathc; file++) {
            section in = {.backend = backend, .mode = aeslab_mode_named(modes[i])};
            records += check_file(found.gl_pathv[file], in);
        }
        globfree(&found);
    }
    printf(" %zu vectors,", records);
}
