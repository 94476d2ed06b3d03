/* Reads raw inputs from standard input, in order, and writes raw outputs to standard output.
 * It repeats until the input ends, and the model's state carries over from run to run.
 */
#include <stdio.h>

#include "$name.h"

static _Alignas(${NAME}_ARENA_ALIGNMENT) unsigned char arena[${NAME}_ARENA_SIZE];

static int more_input(void) {
    return ungetc(getchar(), stdin) != EOF;
}

static int fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    return 1;
}

int main(void) {
    ${name}_init(arena);
    do {
        size_t expected = 0, received = 0;
$reads
        if (received != expected) return fail("the input ends too soon");
        if (${name}_run(arena) != 0) return fail("the model found a fault in its data");
$writes
        if (fflush(stdout) != 0) return fail("cannot write the output");
        if (expected == 0) break;
    } while (more_input());
    return 0;
}
