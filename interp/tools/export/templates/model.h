/* A model compiled for $device by `interp export`. Link with $name.o.
 *
 * All its memory is the caller's arena: inputs, outputs, scratch and state. Inputs and outputs may
 * share bytes, so write every input before each run, and read the outputs before writing again.
 * Separate arenas are separate instances, and may run at the same time.
 *
 * Tensors are row-major. A quantised one means SCALE * (stored - ZERO_POINT). Sizes are in bytes.
 */
#ifndef ${NAME}_H
#define ${NAME}_H

#include <stdint.h>

$sizes

$ports

#ifdef __cplusplus
extern "C" {
#endif

/* Call before the first run, and again to reset the state. Returns 0. */
int ${name}_init(void *arena);

/* Returns 0, or another number for a fault in the data, such as an index that is out of range. */
int ${name}_run(void *arena);

#ifdef __cplusplus
}
#endif

#endif
