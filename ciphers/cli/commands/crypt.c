/* `enc` and `dec`, which are each other's mirror. */
#include "cipher.h"
#include "commands.h"
#include "fail.h"
#include "files.h"
#include "hex.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK = 1 << 17, MAX_IV = 1024, MAX_AAD = 32768, MAX_SIV_FROM_PIPE = 1 << 26 };

typedef struct {
    _Alignas(64) uint8_t buffer[CHUNK + AESLAB_BLOCK];
    cipher cipher;
    aeslab_gcm gcm;
    aeslab_gcm_siv siv;
    uint8_t iv[MAX_IV];
    uint8_t aad[MAX_AAD];
    size_t iv_len;
    size_t aad_len;
    bool padded;
    input in;
    output out;
} crypt_job;

/* Static, so that it can be wiped however the program exits. */
static crypt_job the_job;

static void wipe_job(void) {
    aeslab_wipe(&the_job, sizeof the_job);
}

static bool encrypts(const crypt_job *job) {
    return job->cipher.direction == AESLAB_ENCRYPT;
}

static void check_block_length(const crypt_job *job, uint64_t len) {
    if (!needs_whole_blocks(job->cipher.mode) || (encrypts(job) && job->padded)) {
        return;
    }
    if (len % AESLAB_BLOCK != 0 && encrypts(job)) {
        refuse("--no-pad needs a multiple of 16 bytes, but the input has %" PRIu64, len);
    }
    if (len % AESLAB_BLOCK != 0 || (len == 0 && job->padded)) {
        refuse("the ciphertext is truncated: %" PRIu64 " bytes are not one or more 16-byte blocks",
               len);
    }
}

/* ECB, CBC and CTR. The last block of a full chunk is held back, as it may be the padding. */
static void crypt_untagged(crypt_job *job) {
    bool holds = job->padded && !encrypts(job);
    size_t len = 0;
    uint64_t total = 0;
    if (job->in.regular) {
        check_block_length(job, job->in.len);
    }
    for (;;) {
        size_t count = input_read(&job->in, job->buffer + len, CHUNK);
        total += count;
        len += count;
        if (count < CHUNK) {
            break;
        }
        len -= holds ? AESLAB_BLOCK : 0;
        cipher_update(&job->cipher, job->buffer, job->buffer, len);
        output_write(&job->out, job->buffer, len);
        if (holds) {
            memcpy(job->buffer, job->buffer + len, AESLAB_BLOCK);
        }
        len = holds ? AESLAB_BLOCK : 0;
    }
    check_block_length(job, total);
    if (job->padded && encrypts(job)) {
        check(aeslab_pad(job->buffer, &len, sizeof job->buffer));
    }
    cipher_update(&job->cipher, job->buffer, job->buffer, len);
    if (holds) {
        check(aeslab_unpad(job->buffer, &len));
    }
    output_write(&job->out, job->buffer, len);
}

static uint64_t tag_bytes_in_input(const crypt_job *job) {
    return encrypts(job) ? 0 : AESLAB_TAG;
}

static uint64_t longest_input(const crypt_job *job) {
    bool gcm = job->cipher.mode == AESLAB_GCM;
    return (gcm ? AESLAB_GCM_MAX_TEXT : AESLAB_GCM_SIV_MAX_TEXT) + tag_bytes_in_input(job);
}

static void check_tagged_length(const crypt_job *job) {
    if (job->in.regular && job->in.len > longest_input(job)) {
        refuse("%s is past this mode's limit of %" PRIu64 " bytes", job->in.name,
               longest_input(job));
    }
}

static void start_message(crypt_job *job) {
    if (job->cipher.mode == AESLAB_GCM) {
        check(aeslab_gcm_start(&job->gcm, &job->cipher.gcm_key, job->iv, job->iv_len, job->aad,
                               job->aad_len));
    } else {
        check(aeslab_gcm_siv_start(&job->siv, &job->cipher.key, job->iv, job->iv_len, job->aad,
                                   job->aad_len));
    }
}

static void encrypt_gcm(crypt_job *job) {
    start_message(job);
    for (size_t len = CHUNK; len == CHUNK;) {
        len = input_read(&job->in, job->buffer, CHUNK);
        check(aeslab_gcm_encrypt(&job->gcm, job->buffer, job->buffer, len));
        output_write(&job->out, job->buffer, len);
    }
    check(aeslab_gcm_tag(&job->gcm, job->buffer, AESLAB_TAG));
    output_write(&job->out, job->buffer, AESLAB_TAG);
}

static _Noreturn void input_changed(const crypt_job *job) {
    refuse("%s changed while it was being read", job->in.name);
}

static void read_exactly(crypt_job *job, uint8_t *to, size_t len) {
    if (input_read(&job->in, to, len) != len) {
        input_changed(job);
    }
}

typedef enum { ABSORB, VERIFY, WRITE } pass_kind;

/* Reads the text once. ABSORB makes `tag`; the other kinds give the status of checking it. */
static int run_pass(crypt_job *job, pass_kind kind, uint8_t *tag) {
    bool gcm = job->cipher.mode == AESLAB_GCM;
    uint8_t *data = job->buffer;
    start_message(job);
    if (!gcm) {
        aeslab_gcm_siv_set_tag(&job->siv, tag);
    }
    input_seek(&job->in, 0);
    for (uint64_t left = job->in.len - tag_bytes_in_input(job); left > 0;) {
        size_t len = left < CHUNK ? (size_t)left : CHUNK;
        read_exactly(job, data, len);
        if (gcm) {
            check(aeslab_gcm_decrypt(&job->gcm, data, data, len));
        } else if (kind == ABSORB) {
            check(aeslab_gcm_siv_absorb(&job->siv, data, len));
        } else if (encrypts(job)) {
            check(aeslab_gcm_siv_encrypt(&job->siv, data, data, len));
        } else {
            check(aeslab_gcm_siv_decrypt(&job->siv, data, data, len));
        }
        if (kind == WRITE) {
            output_write(&job->out, data, len);
        }
        left -= len;
    }
    if (kind == ABSORB) {
        aeslab_gcm_siv_tag(&job->siv, tag);
        return AESLAB_OK;
    }
    return gcm ? aeslab_gcm_verify(&job->gcm, tag, AESLAB_TAG) : aeslab_gcm_siv_verify(&job->siv);
}

/* A pipe cannot be read twice. A file can, but someone could change it after its tag was checked,
 * which matters when the output cannot be taken back. Only ciphertext is ever copied to disk. */
static void make_input_repeatable(crypt_job *job) {
    if (!job->in.regular && job->cipher.mode == AESLAB_GCM_SIV) {
        uint64_t limit = MAX_SIV_FROM_PIPE + tag_bytes_in_input(job);
        job->in = input_copy(&job->in, true, limit);
        if (job->in.len > limit) {
            refuse("gcm-siv reads its input twice, so from a pipe its limit is 64 MiB; use a file");
        }
    } else if (!encrypts(job) && (!job->in.regular || job->out.final_path == NULL)) {
        job->in = input_copy(&job->in, false, longest_input(job));
        check_tagged_length(job);
    }
}

/* GCM-SIV needs the tag before it encrypts, and no plaintext may leave before the tag is checked.
 */
static void crypt_in_two_passes(crypt_job *job) {
    uint8_t tag[AESLAB_TAG] = {0};
    make_input_repeatable(job);
    if (job->in.len < tag_bytes_in_input(job)) {
        refuse("the ciphertext is truncated: it is shorter than its 16-byte tag");
    }
    if (!encrypts(job)) {
        input_seek(&job->in, job->in.len - AESLAB_TAG);
        read_exactly(job, tag, AESLAB_TAG);
    }
    check(run_pass(job, encrypts(job) ? ABSORB : VERIFY, tag));
    if (run_pass(job, WRITE, tag) != AESLAB_OK) {
        input_changed(job);
    }
    if (encrypts(job)) {
        output_write(&job->out, tag, AESLAB_TAG);
    }
}

static void read_iv_and_aad(crypt_job *job, const options *given) {
    aeslab_mode mode = job->cipher.mode;
    if (mode == AESLAB_GCM) {
        job->iv_len = decode_hex("the IV", option_required(given, "--iv"), job->iv, MAX_IV);
        if (job->iv_len == 0) {
            refuse("the IV is empty; gcm usually takes 24 hex digits");
        }
    } else if (mode != AESLAB_ECB) {
        job->iv_len = mode == AESLAB_GCM_SIV ? AESLAB_NONCE : AESLAB_BLOCK;
        option_iv(given, job->iv, job->iv_len);
    } else if (option_given(given, "--iv")) {
        refuse("ecb takes no IV");
    }
    const char *aad = option_text(given, "--aad");
    if (aad != NULL && !has_tag(mode)) {
        refuse("--aad needs gcm or gcm-siv: the other modes authenticate nothing");
    }
    job->aad_len = aad == NULL ? 0 : decode_hex("the AAD", aad, job->aad, MAX_AAD);
    aeslab_ctr_start(&job->cipher.chain, job->iv);
}

/* Losing the key would lose everything that was encrypted with it. */
static void protect_key_file(const options *given, const input *in) {
    const char *path = option_text(given, "--key-file");
    if (path == NULL) {
        return;
    }
    bool is_standard_input = strcmp(path, "-") == 0;
    if (is_standard_input && in->descriptor == STDIN_FILENO) {
        refuse("the key and the data cannot both come from standard input");
    }
    if (!is_standard_input && would_overwrite(option_text(given, "-o"), path)) {
        refuse("the key file and the output are the same file: %s", path);
    }
}

static int run(const options *given, aeslab_direction direction) {
    crypt_job *job = &the_job;
    atexit(wipe_job);
    aeslab_mode mode = option_mode(given);
    const aeslab_backend *backend = option_backend(given);
    job->cipher.mode = mode;
    job->cipher.direction = direction;
    job->padded = !option_given(given, "--no-pad") && needs_whole_blocks(mode);
    job->in = input_open(option_text(given, "-i"));
    protect_key_file(given, &job->in);
    cipher_set_key(&job->cipher, backend, job->buffer, option_key(given, mode, job->buffer), 0);
    aeslab_wipe(job->buffer, AESLAB_MAX_KEY);
    read_iv_and_aad(job, given);
    job->out = output_open(option_text(given, "-o"), &job->in);
    if (!has_tag(mode)) {
        crypt_untagged(job);
    } else {
        check_tagged_length(job);
        if (mode == AESLAB_GCM && encrypts(job)) {
            encrypt_gcm(job);
        } else {
            crypt_in_two_passes(job);
        }
    }
    output_commit(&job->out);
    return 0;
}

static int run_enc(const options *given) {
    return run(given, AESLAB_ENCRYPT);
}

static int run_dec(const options *given) {
    return run(given, AESLAB_DECRYPT);
}

static const char usage[] =
    "--mode cbc|ctr|ecb|gcm|gcm-siv (--key HEX | --key-file FILE) [--iv HEX]\n"
    "    [--aad HEX] [--no-pad] [--backend NAME] [-i IN] [-o OUT]";

#define EXAMPLE_KEY "--mode gcm --key-file key.hex --iv 000102030405060708090a0b"

const command enc_command = {"enc", "encrypt a file or standard input", usage,
                             EXAMPLE_KEY " -i notes -o notes.enc", run_enc};
const command dec_command = {"dec", "decrypt a file or standard input", usage,
                             EXAMPLE_KEY " -i notes.enc -o notes", run_dec};
