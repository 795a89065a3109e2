/* Our own AES, in any mode of the table. */
#include "engine.h"

#include "fail.h"
#include "modes/modes.h"

#include <stdio.h>

/* The calls are copied from the row, which the leakage timer may flush from the cache. */
struct session {
    mode_state state;
    piece_function *crypt;
    message_function *whole;
    const mode_info *mode;
    key_spec spec;
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    const mode_info *mode = chosen->request.mode;
    if (mode->hash_only && direction == AESLAB_DECRYPT) {
        refuse("%s is a hash and cannot decrypt", mode->name);
    }
    session *self = allocate(sizeof *self);
    self->crypt = mode->crypt[direction];
    self->whole = mode->whole[direction];
    self->mode = mode;
    self->spec =
        (key_spec){chosen->request.backend, direction, chosen->key_len, chosen->request.rounds};
    return self;
}

static void destroy(session *self) {
    aeslab_wipe(self, sizeof(session));
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    check(self->mode->set_key(&self->state, &self->spec, key));
}

static void start(session *self, const uint8_t *iv) {
    check(self->mode->start(&self->state, &(message){.iv = iv, .iv_len = self->mode->iv_len}));
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    check(self->crypt(&self->state, in, out, len));
}

static void seal(session *self, const message *m) {
    check(self->whole(&self->state, m));
}

static bool open_message(session *self, const message *m) {
    int status = self->whole(&self->state, m);
    if (status != AESLAB_BAD_TAG) {
        check(status);
    }
    return status == AESLAB_OK;
}

static void on_the_fly(session *self, const uint8_t *key, const message *m) {
    check(encrypt_on_the_fly(self->mode, self->spec.backend, key, self->spec.len, m));
}

typedef struct {
    int (*encrypt)(const aeslab_cbc_stream *streams, size_t count);
    size_t count;
    aeslab_cbc_stream streams[];
} stream_group;

static void *make_group(session *const *sessions, const message *messages, size_t count) {
    stream_group *group = allocate(sizeof *group + count * sizeof *group->streams);
    group->count = count;
    for (size_t i = 0; i < count; i++) {
        session *one = sessions[i];
        const message *m = &messages[i];
        start(one, m->iv);
        group->encrypt = one->mode->encrypt_streams;
        group->streams[i] =
            (aeslab_cbc_stream){&one->state.key, one->state.chain.counter, m->in, m->out, m->len};
    }
    return group;
}

static void crypt_group(void *opaque) {
    const stream_group *group = opaque;
    check(group->encrypt(group->streams, group->count));
}

static void describe_mode(cipher *chosen, const mode_info *mode, size_t key_len) {
    snprintf(chosen->name, sizeof chosen->name, "aes-%zu-%s", 8 * key_len, mode->name);
    chosen->mode = mode->name;
    chosen->key_len = key_len;
    chosen->iv_len = mode->iv_len;
    chosen->block_len = mode->block_len;
    chosen->tag_len = mode->tag_len;
    chosen->any_iv_len = mode->any_iv_len;
    chosen->decrypts = !mode->hash_only;
    chosen->in_place = true;
}

bool describe_aes(cipher *chosen) {
    for (const mode_info *const *mode = aeslab_modes; *mode != NULL; mode++) {
        for (size_t i = 0; !(*mode)->hash_only && i < key_size_count(*mode); i++) {
            describe_mode(chosen, *mode, (*mode)->keys[i].len);
            if (strcmp(chosen->name, chosen->request.name) == 0) {
                return true;
            }
        }
    }
    return false;
}

static bool load(cipher *chosen) {
    const mode_info *mode = chosen->request.mode;
    describe_mode(chosen, mode, chosen->key_len);
    chosen->implementation = aeslab_backend_name(chosen->request.backend);
    chosen->facts[0] = (fact){"version", AESLAB_VERSION};
    chosen->create = create;
    chosen->destroy = destroy;
    chosen->set_key = set_key;
    if (mode->tag_len > 0) {
        chosen->seal = seal;
        chosen->open = open_message;
    } else {
        chosen->start = start;
        chosen->crypt = crypt_piece;
    }
    chosen->crypt_group = crypt_group;
    chosen->group[AESLAB_ENCRYPT] = mode->encrypt_streams != NULL ? make_group : NULL;
    if (mode->on_the_fly != NULL) {
        bool is_own_inverse = mode->crypt[AESLAB_DECRYPT] == mode->crypt[AESLAB_ENCRYPT];
        chosen->on_the_fly[AESLAB_ENCRYPT] = on_the_fly;
        chosen->on_the_fly[AESLAB_DECRYPT] = is_own_inverse ? on_the_fly : NULL;
    }
    chosen->chains = mode->serial[AESLAB_ENCRYPT];
    chosen->rekeys_in_stream = true;
    return takes_key(mode, chosen->key_len);
}

const engine builtin_engine = {
    .name = "builtin", .usage = "--mode MODE --backend NAME --key-bits N --rounds N", .load = load};
