/* The table of modes, and the calls that take a mode by name or number. */
#include "modes.h"

/* Each is aeslab_NAME_mode, with its aeslab_mode. A new one takes the next number, which
 * needs no constant in aeslab.h. */
#define MODES(X)                                                                                   \
    X(cbc, AESLAB_CBC)                                                                             \
    X(ctr, AESLAB_CTR)                                                                             \
    X(ecb, AESLAB_ECB)                                                                             \
    X(gcm, AESLAB_GCM)                                                                             \
    X(gcm_siv, AESLAB_GCM_SIV)                                                                     \
    /* end */

#define DECLARE(name, number) extern const mode_info aeslab_##name##_mode;
#define IN_ORDER(name, number) &aeslab_##name##_mode,
#define BY_NUMBER(name, number) [number] = &aeslab_##name##_mode,

MODES(DECLARE)
extern const mode_info aeslab_polyval_mode, aeslab_ghash_mode;

const mode_info *const aeslab_modes[] = {MODES(IN_ORDER)(&aeslab_polyval_mode), &aeslab_ghash_mode,
                                         NULL};
static const mode_info *const numbered[] = {MODES(BY_NUMBER)};
_Static_assert(COUNT_OF(numbered) + 3 == COUNT_OF(aeslab_modes), "a mode's number leaves a gap");

int aeslab_mode_find(const char *name, aeslab_mode *mode) {
    for (size_t i = 0; name != NULL && i < COUNT_OF(numbered); i++) {
        if (strcmp(name, numbered[i]->name) == 0) {
            *mode = (aeslab_mode)i;
            return AESLAB_OK;
        }
    }
    return AESLAB_BAD_MODE;
}

const mode_info *aeslab_mode_named(const char *name) {
    aeslab_mode number;
    return aeslab_mode_find(name, &number) == AESLAB_OK ? numbered[number] : NULL;
}

int aeslab_encrypt_on_the_fly(const aeslab_backend *backend, aeslab_mode mode, const uint8_t *key,
                              size_t key_len, const uint8_t *iv, const uint8_t *in, uint8_t *out,
                              size_t len) {
    if ((size_t)mode >= COUNT_OF(numbered) || numbered[mode]->on_the_fly == NULL) {
        return AESLAB_BAD_MODE;
    }
    return encrypt_on_the_fly(numbered[mode], backend, key, key_len,
                              &(message){.iv = iv, .in = in, .out = out, .len = len});
}
