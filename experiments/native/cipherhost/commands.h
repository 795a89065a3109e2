/* The subcommands of cipherhost. */
#ifndef CIPHERHOST_COMMANDS_H
#define CIPHERHOST_COMMANDS_H

#include "engine.h"

/* Reads records of key, IV and message from stdin, and writes each ciphertext. */
void run_batch(const engine *cipher, const options *given);

/* As `aestool stream` and `aestool bench`. */
void run_stream(const engine *cipher, const options *given);
void run_bench(const engine *cipher, const options *given);

/* Single-steps one encryption and prints how many instructions of each kind ran. */
void run_trace(const engine *cipher, const options *given);

/* --size, which must be whole blocks. */
size_t option_size(const engine *cipher, const options *given);

#endif
