/* Runs one operation of any engine with its secrets marked as undefined, so that Valgrind reports
 * each branch and address that depends on one. */
#include "cipher_options.h"
#include "fail.h"

#include <valgrind/memcheck.h>

enum { TEXT_LEN = 272 };

static int run(const options *given) {
    static const char *const operations[] = {"key-setup", "encrypt", "decrypt", NULL};
    static uint8_t key[ENGINE_MAX_KEY] = {1};
    static uint8_t iv[ENGINE_MAX_IV];
    static uint8_t in[TEXT_LEN];
    static uint8_t out[TEXT_LEN + ENGINE_MAX_TAG];
    size_t operation = option_choice(given, "--operation", operations);
    cipher chosen = option_cipher(given, NULL);
    session *sessions[] = {chosen.create(&chosen, AESLAB_ENCRYPT),
                           chosen.create(&chosen, AESLAB_DECRYPT)};
    VALGRIND_MAKE_MEM_UNDEFINED(key, sizeof key);
    if (operation > 0) {
        VALGRIND_DISABLE_ERROR_REPORTING;
    }
    set_up_key(&chosen, sessions[0], key, iv);
    set_up_key(&chosen, sessions[1], key, iv);
    if (operation > 0) {
        aeslab_direction way = operation == 1 ? AESLAB_ENCRYPT : AESLAB_DECRYPT;
        size_t aad_len = chosen.tag_len > 0 ? PACKET_AAD : 0;
        VALGRIND_ENABLE_ERROR_REPORTING;
        if (way == AESLAB_ENCRYPT) {
            VALGRIND_MAKE_MEM_UNDEFINED(in, sizeof in);
        }
        crypt_text(&chosen, sessions[way], way,
                   &(message){iv, chosen.iv_len, iv, aad_len, in, out, TEXT_LEN, out + TEXT_LEN});
    }
    return 0;
}

int main(int argc, char **argv) {
    static const command check = {"check", "",  "--operation NAME " BUILTIN_USAGE,
                                  "",      run, ENGINE_USAGE};
    return run_program((const command *const[]){&check, NULL}, argc, argv);
}
