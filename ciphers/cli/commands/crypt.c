/* `enc` and `dec`, which are each other's mirror. */
#include "bytes.h"
#include "cipher_options.h"
#include "fail.h"
#include "files.h"
#include "wrapping.h"

#include <inttypes.h>
#include <unistd.h>

enum { CHUNK = 1 << 17, MAX_IV = 1024, MAX_AAD = 32768, MAX_PIPED_TWICE = 1 << 26 };

typedef struct {
    _Alignas(64) uint8_t buffer[CHUNK + AESLAB_BLOCK];
    mode_state state;
    const mode_info *mode;
    aeslab_direction direction;
    uint8_t iv[MAX_IV];
    uint8_t aad[MAX_AAD];
    uint8_t tag[AESLAB_TAG];
    message header; /* points to those three */
    uint8_t computed_tag[AESLAB_TAG];
    bool padded;
    const char *wrapping; /* what the input seems to be, if not bare ciphertext */
    input in;
    output out;
} crypt_job;

/* Static, so that it can be wiped however the program exits. */
static crypt_job the_job;

static void wipe_job(void) {
    aeslab_wipe(&the_job, sizeof the_job);
}

static bool encrypts(const crypt_job *job) {
    return job->direction == AESLAB_ENCRYPT;
}

static void start_message(crypt_job *job) {
    check(job->mode->start(&job->state, &job->header));
}

static void crypt_buffer(crypt_job *job, size_t len) {
    check(job->mode->crypt[job->direction](&job->state, job->buffer, job->buffer, len));
}

static void check_block_length(const crypt_job *job, uint64_t len) {
    if (job->mode->block_len == 1 || (encrypts(job) && job->padded)) {
        return;
    }
    if (len % AESLAB_BLOCK != 0 && encrypts(job)) {
        refuse("--no-pad needs a multiple of 16 bytes, but the input has %" PRIu64, len);
    }
    if (len % AESLAB_BLOCK != 0 && job->wrapping != NULL) {
        refuse("%s is not whole blocks, and %s", job->in.name, job->wrapping);
    }
    if (len % AESLAB_BLOCK != 0 || (len == 0 && job->padded)) {
        refuse("the ciphertext is truncated: %" PRIu64 " bytes are not one or more 16-byte blocks",
               len);
    }
}

static void check_plaintext(const crypt_job *job, int status) {
    if (status != AESLAB_OK && job->wrapping != NULL) {
        fail(exit_status_for(status), "%s: %s %s", aeslab_strerror(status), job->in.name,
             job->wrapping);
    }
    check(status);
}

/* The last block of a full chunk is held back, as it may be the padding. */
static void crypt_in_one_pass(crypt_job *job) {
    size_t held = job->padded && !encrypts(job) ? AESLAB_BLOCK : 0;
    size_t len = input_read(&job->in, job->buffer, CHUNK);
    uint64_t total = len;
    job->wrapping = encrypts(job) ? NULL : wrapping_of(job->buffer, len);
    if (job->in.regular) {
        check_block_length(job, job->in.len);
    }
    start_message(job);
    for (size_t count = len; count == CHUNK; total += count) {
        len -= held;
        crypt_buffer(job, len);
        output_write(&job->out, job->buffer, len);
        memcpy(job->buffer, job->buffer + len, held);
        count = input_read(&job->in, job->buffer + held, CHUNK);
        len = held + count;
    }
    check_block_length(job, total);
    if (job->padded && encrypts(job)) {
        check(aeslab_pad(job->buffer, &len, sizeof job->buffer));
    }
    crypt_buffer(job, len);
    if (held > 0) {
        check_plaintext(job, aeslab_unpad(job->buffer, &len));
    }
    output_write(&job->out, job->buffer, len);
    if (job->mode->tag_len > 0) {
        check(job->mode->make_tag(&job->state, job->tag));
    }
}

static uint64_t tag_bytes_in_input(const crypt_job *job) {
    return encrypts(job) ? 0 : job->mode->tag_len;
}

static uint64_t longest_input(const crypt_job *job) {
    return job->mode->max_len + tag_bytes_in_input(job);
}

static void check_tagged_length(const crypt_job *job) {
    if (job->mode->tag_len > 0 && job->in.regular && job->in.len > longest_input(job)) {
        refuse("%s is past this mode's limit of %" PRIu64 " bytes", job->in.name,
               longest_input(job));
    }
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

/* Reads the text once. ABSORB makes the tag; the other kinds are false if it is wrong. */
static bool run_pass(crypt_job *job, pass_kind kind) {
    start_message(job);
    input_seek(&job->in, 0);
    for (uint64_t left = job->in.len - tag_bytes_in_input(job); left > 0;) {
        size_t len = left < CHUNK ? (size_t)left : CHUNK;
        read_exactly(job, job->buffer, len);
        if (kind == ABSORB) {
            check(job->mode->absorb(&job->state, job->buffer, len));
        } else {
            crypt_buffer(job, len);
        }
        if (kind == WRITE) {
            output_write(&job->out, job->buffer, len);
        }
        left -= len;
    }
    check(job->mode->make_tag(&job->state, kind == ABSORB ? job->tag : job->computed_tag));
    return kind == ABSORB ||
           equal_in_constant_time(job->computed_tag, job->tag, job->mode->tag_len);
}

/* A pipe cannot be read twice. A file can, but someone could change it after its tag was checked,
 * which matters when the output cannot be taken back. Only ciphertext is ever copied to disk. */
static void make_input_repeatable(crypt_job *job) {
    if (!job->in.regular && job->mode->absorb != NULL) {
        uint64_t limit = MAX_PIPED_TWICE + tag_bytes_in_input(job);
        job->in = input_copy(&job->in, true, limit);
        if (job->in.len > limit) {
            refuse("%s reads its input twice, so from a pipe its limit is 64 MiB; use a file",
                   job->mode->name);
        }
    } else if (!encrypts(job) && (!job->in.regular || job->out.final_path == NULL)) {
        job->in = input_copy(&job->in, false, longest_input(job));
        check_tagged_length(job);
    }
}

/* Some modes need the tag before they encrypt, and no plaintext may leave before it is checked. */
static void crypt_in_two_passes(crypt_job *job) {
    size_t tag_len = job->mode->tag_len;
    make_input_repeatable(job);
    if (job->in.len < tag_bytes_in_input(job)) {
        refuse("the ciphertext is truncated: it is shorter than its %zu-byte tag", tag_len);
    }
    if (!encrypts(job)) {
        input_seek(&job->in, 0);
        job->wrapping = wrapping_of(job->buffer, input_read(&job->in, job->buffer, CHUNK));
        input_seek(&job->in, job->in.len - tag_len);
        read_exactly(job, job->tag, tag_len);
    }
    check_plaintext(job,
                    run_pass(job, encrypts(job) ? ABSORB : VERIFY) ? AESLAB_OK : AESLAB_BAD_TAG);
    if (!run_pass(job, WRITE)) {
        input_changed(job);
    }
}

static bool authenticates(const mode_info *mode) {
    return is_cipher_mode(mode) && mode->tag_len > 0;
}

static void read_iv_and_aad(crypt_job *job, const options *given) {
    const mode_info *mode = job->mode;
    message *header = &job->header;
    *header = (message){.iv = job->iv, .iv_len = mode->iv_len, .aad = job->aad, .tag = job->tag};
    if (mode->any_iv_len) {
        header->iv_len = decode_hex("the IV", option_required(given, "--iv"), job->iv, MAX_IV);
        if (header->iv_len == 0) {
            refuse("the IV is empty; %s usually takes %zu hex digits", mode->name,
                   2 * mode->iv_len);
        }
    } else if (mode->iv_len > 0) {
        option_iv(given, job->iv, mode->iv_len);
    } else if (option_given(given, "--iv")) {
        refuse("%s takes no IV", mode->name);
    }
    const char *aad = option_text(given, "--aad");
    if (aad != NULL && !authenticates(mode)) {
        refuse("--aad needs %s: the other modes authenticate nothing",
               mode_names(authenticates, ", ", " or ").text);
    }
    header->aad_len = aad == NULL ? 0 : decode_hex("the AAD", aad, job->aad, MAX_AAD);
}

/* Losing the key would lose everything that was encrypted with it. */
static void protect_inputs(const options *given, const input *in) {
    const char *key = option_text(given, "--key-file");
    const char *data = option_text(given, "-i");
    const char *out = option_text(given, "-o");
    if (key != NULL && share_one_stream(key, data)) {
        refuse("the key and the data cannot both come from %s", in->name);
    }
    if (key != NULL && would_overwrite(out, key)) {
        refuse("the key file and the output are the same file: %s", out == NULL ? key : out);
    }
    if (would_overwrite(out, data)) {
        refuse("the input and the output are the same file: %s", in->name);
    }
}

static int run(const options *given, aeslab_direction direction) {
    crypt_job *job = &the_job;
    atexit(wipe_job);
    const mode_info *mode = option_mode(given);
    const aeslab_backend *backend = option_backend(given);
    job->mode = mode;
    job->direction = direction;
    job->padded = !option_given(given, "--no-pad") && mode->block_len > 1;
    check_output_is_open(option_text(given, "-o"));
    job->in = input_open(option_text(given, "-i"));
    protect_inputs(given, &job->in);
    size_t key_len = option_key(given, mode, job->buffer);
    check(mode->set_key(&job->state, &(key_spec){backend, direction, key_len, 0}, job->buffer));
    aeslab_wipe(job->buffer, AESLAB_MAX_KEY);
    read_iv_and_aad(job, given);
    job->out = output_open(option_text(given, "-o"));
    check_tagged_length(job);
    if (mode->tag_len == 0 || (mode->absorb == NULL && encrypts(job))) {
        crypt_in_one_pass(job);
    } else {
        crypt_in_two_passes(job);
    }
    output_write(&job->out, job->tag, encrypts(job) ? mode->tag_len : 0);
    output_commit(&job->out);
    /* Only a tag can show that it was ciphertext after all. */
    if (job->wrapping != NULL && mode->tag_len == 0) {
        say("warning: the result may be garbage, since %s %s", job->in.name, job->wrapping);
    }
    return 0;
}

static int run_enc(const options *given) {
    return run(given, AESLAB_ENCRYPT);
}

static int run_dec(const options *given) {
    return run(given, AESLAB_DECRYPT);
}

static const char usage[] = "--mode {modes} (--key HEX | --key-file FILE) [--iv HEX]\n"
                            "    [--aad HEX] [--no-pad] [--backend NAME] [-i IN] [-o OUT]";

#define EXAMPLE_KEY "--mode gcm --key-file key.hex --iv 000102030405060708090a0b"

const command enc_command = {"enc",   "encrypt a file or standard input",
                             usage,   EXAMPLE_KEY " -i notes -o notes.enc",
                             run_enc, NULL};
const command dec_command = {"dec",   "decrypt a file or standard input",
                             usage,   EXAMPLE_KEY " -i notes.enc -o notes",
                             run_dec, NULL};
