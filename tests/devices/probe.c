/* Prints how deep a run goes into the stack, and how many bytes it changes outside its arena. */
#include <stdio.h>
#include <string.h>

#include "model.h"

enum { MARGIN = 4096, PAINT = 0xA5 };

static _Alignas(MODEL_ARENA_ALIGNMENT) unsigned char memory[MARGIN + MODEL_ARENA_SIZE + MARGIN];

int main(void) {
    memset(memory, PAINT, sizeof memory);
    volatile unsigned char *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= MARGIN; i++) top[-i] = PAINT;
    int status = model_init(memory + MARGIN) | model_run(memory + MARGIN);
    int depth = MARGIN, strays = 0;
    while (depth && top[-depth] == PAINT) depth--;
    for (int i = 0; i < MARGIN; i++)
        strays += (memory[i] != PAINT) + (memory[sizeof memory - 1 - i] != PAINT);
    printf("%d %d\n", depth, strays);
    return status;
}
