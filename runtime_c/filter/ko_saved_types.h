/* How this observer reads one kind of saved block. The model has a table of them, and writes the first kind. */
#ifndef KO_SAVED_TYPES_H
#define KO_SAVED_TYPES_H

#include "filter/ko_context.h"

typedef struct {
    uint32_t format;
    uint32_t identity;
    int32_t checksum;                 /* the index of the last word that this observer reads */
    int32_t remainders;               /* the index of the first remainder, or 0 if it reads none */
    bool is_binary64;                 /* as version 1 wrote a double: in two words, the low one first */
    int8_t places[KO_ROOM(KO_SAVED)]; /* of this observer's saved states among the block's; -1 for one that it lacks */
} ko_layout;

#endif
