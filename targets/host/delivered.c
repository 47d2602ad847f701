/* The binding for a bundle that may have been edited. It also tells what Python otherwise takes from the manifest. */
#include "binding.c"

/* The sizes of the inputs, the outputs and the parameters. */
KB_EXPORT void kb_struct_sizes(size_t sizes[3])
{
    sizes[0] = sizeof(KB_NAME(_inputs));
    sizes[1] = sizeof(KB_NAME(_outputs));
    sizes[2] = sizeof(ko_parameters);
}

KB_EXPORT void kb_default_parameters(ko_parameters *parameters)
{
    *parameters = KB_NAME(_default_parameters);
}
