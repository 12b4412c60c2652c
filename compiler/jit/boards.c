/* The boards, and the tools that each needs. */
#include "jit/board.h"

/* Arm boards count time, not instructions. With 128 ns to an instruction, a tick is much the
 * shorter, so rounding gives the exact count; see firmware/arm.c.in. */
static const Toolchain arm = {
    .compiler = "arm-none-eabi-gcc",
    .flags = "-mthumb",
    .link_flags = "--specs=nosys.specs",
    .packages = "gcc-arm-none-eabi libnewlib-arm-none-eabi",
    .clang_flags = "--target=arm-none-eabi -mthumb -fshort-enums",
    .emulator = "qemu-system-arm",
    .emulator_flags = "-icount shift=7,sleep=off",
    .emulator_package = "qemu-system-arm",
};

static const Toolchain riscv = {
    .compiler = "riscv64-unknown-elf-gcc",
    .flags = "--specs=picolibc.specs",
    .link_flags = "",
    .packages = "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    .clang_flags = "--target=riscv32-unknown-elf -mno-relax",
    .emulator = "qemu-system-riscv32",
    .emulator_flags = "-icount shift=0,sleep=off",
    .emulator_package = "qemu-system-misc",
};

enum { MEBIBYTE = 1 << 20, MPS2_MEMORY = 16 * MEBIBYTE, LARGE_MEMORY = 256 * MEBIBYTE };

/* A board's first row is its default. A core also runs code built for a smaller one. */
static const Board boards[] = {
    {"mps2-an385", "cortex-m0", &arm, "-mcpu=cortex-m0 -mfloat-abi=soft", "-M mps2-an385",
     0x21000000, MPS2_MEMORY, 0x40028000, 40},
    {"mps2-an386", "cortex-m4", &arm, "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
     "-M mps2-an386", 0x21000000, MPS2_MEMORY, 0x40028000, 40},
    {"mps2-an500", "cortex-m7", &arm, "-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16",
     "-M mps2-an500", 0x60000000, MPS2_MEMORY, 0x40028000, 40},
    {"mps3-an547", "cortex-m55", &arm, "-mcpu=cortex-m55 -mfloat-abi=hard", "-M mps3-an547",
     0x60000000, LARGE_MEMORY, 0x59302000, 50},
    {"mps3-an547", "cortex-m33", &arm, "-mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16",
     "-M mps3-an547", 0x60000000, LARGE_MEMORY, 0x59302000, 50},
    {"riscv32-virt", "rv32imc", &riscv, "-march=rv32imc -mabi=ilp32",
     "-M virt -cpu rv32 -m 256M -bios none", 0x80000000, LARGE_MEMORY / 2, 0, 0},
};

const Board *find_board(const char *name, const Target *target)
{
    const Board *found = NULL;

    for (const Board *board = boards; board < boards + COUNT_OF(boards); board++)
        if (streq(board->name, name) && (!found || (target && streq(board->target, target->name))))
            found = board;
    return found;
}

const char *board_names(Arena *arena)
{
    Text names = new_text(arena);

    for (const Board *board = boards; board < boards + COUNT_OF(boards); board++)
        if (find_board(board->name, NULL) == board)
            text_join(&names, ", ", format(arena, "%s (%s)", board->name, board->target));
    return names.data;
}
