/* What the two halves of the plugin engine share. */
#ifndef ENGINES_PLUGIN_H
#define ENGINES_PLUGIN_H

#include "engine.h"

/* Exits if the library does not export it. */
void *plugin_function(const cipher *chosen, const char *name);

/* Fills in the calls for a library that exports a block cipher. */
void load_block_modes(cipher *chosen);

#endif
