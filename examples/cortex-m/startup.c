/* The least that starts a program on QEMU's Cortex-M boards. On a real one, use its own SDK. */
#include <stdint.h>
#include <stdlib.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_AND_HELIUM (0xFu << 20)

extern void _start(void); /* newlib's, which moves the stack and calls main */

static uint64_t first_stack[32];

static void reset(void) {
    CPACR |= FPU_AND_HELIUM;
    __asm__ volatile("dsb; isb");
    _start();
}

static void fault(void) {
    _Exit(2);
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {first_stack + 32, reset, fault, fault};
