/* A bundle's channel mapping as a shared library, for Python to load. Compile it with -DKO_MODEL=prefix. */
#include <stddef.h>

#include "kb_names.h"

#include KB_TEXT(KB_NAME(_mapping).c)

KB_EXPORT size_t kb_mapper_size(void)
{
    return sizeof(KB_NAME(_mapper));
}

KB_EXPORT void kb_map(KB_NAME(_mapper) *mapper, KB_NAME(_inputs) *held, size_t count,
                      const KB_NAME(_channels) *channels, KB_NAME(_inputs) *inputs)
{
    for (size_t row = 0U; row < count; row++) {
        KB_NAME(_map)(mapper, &channels[row], held);
        inputs[row] = *held;
    }
}
