"""Building a header into firmware for Cortex-M processors, to measure it and run it under QEMU."""

import re
import shutil
import subprocess

import numpy as np
import pytest

needs_arm = pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")),
    reason="gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm are not installed",
)
PROCESSORS = {
    "M0": ["-mcpu=cortex-m0"],
    "M3": ["-mcpu=cortex-m3"],
    "M4F": ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"],
}
BOARDS = {"M0": "mps2-an385", "M3": "mps2-an385", "M4F": "mps2-an386"}  # an M3 runs an M0's code
GCC = ["arm-none-eabi-gcc", "-mthumb", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
FUNCTIONS = ("predict", "label", "input_name", "category")
MAIN = """#include "m.h"
static const m_real rows[] = {%s};
static void host(int request, const void *argument) { /* semihosting */
    register int r0 __asm__("r0") = request;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
static void print(const void *bytes, unsigned count) {
    for (const unsigned char *p = bytes; count--; p++) {
        char hex[] = {"0123456789abcdef"[*p >> 4], "0123456789abcdef"[*p & 15], 0};
        host(4, hex);
    }
}
__attribute__((noinline)) static void run(void) {
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; i += M_INPUTS) {
        m_real outputs[M_OUTPUTS];
        int best = 0;
        %s m_predict(rows + i, outputs);
        print(outputs, sizeof outputs);
        print(&best, sizeof best);
    }
}
void reset(void) {
    *(volatile unsigned *)0xE000ED88 |= 0xF << 20; /* switches any floating-point unit on */
    run();
    host(0x18, (void *)0x20026);
}
__attribute__((section(".vectors"))) const struct { unsigned stack; void (*reset)(void); }
vectors = {0x20100000, reset};
"""


def _build(folder, processor, source, *flags):
    (folder / "main.c").write_text(source)
    command = [*GCC, *PROCESSORS[processor], *flags, "-nostartfiles", "main.c", "-lm", "-om.elf"]
    subprocess.run(command, cwd=folder, check=True)


def measure(folder, processor, level):
    """Flash, RAM and symbols of the header m.h, linked with all that its functions need."""
    header = (folder / "m.h").read_text()
    kept = "".join(
        f"__typeof__(m_{name}) *const {name} = m_{name};\n"
        for name in FUNCTIONS
        if f"m_{name}(" in header
    )
    _build(folder, processor, f'#include "m.h"\n{kept}', level, "-fstack-usage", "-Wl,-e0")
    sizes = subprocess.check_output(["arm-none-eabi-size", "m.elf"], cwd=folder, text=True)
    text, data, bss = map(int, sizes.splitlines()[1].split()[:3])
    frames = re.findall(r"\t(\d+)\t", next(folder.glob("*.su")).read_text())
    symbols = subprocess.check_output(["arm-none-eabi-nm", "m.elf"], cwd=folder, text=True)
    return text + data, sum(map(int, frames)) + data + bss, symbols


def emulate(folder, processor, rows):
    """The outputs and the returned classes that the header m.h gives for raw rows."""
    header = (folder / "m.h").read_text()
    cells = ("NAN" if np.isnan(x) else f"(m_real){x!r}" for x in np.ravel(rows).tolist())
    source = MAIN % (",".join(cells), "best =" if "int m_predict" in header else "")
    places = "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000,-ereset"
    _build(folder, processor, source, "-Os", places)
    qemu = ["qemu-system-arm", "-M", BOARDS[processor], "-nographic", "-semihosting"]
    ran = subprocess.run(
        [*qemu, "-kernel", "m.elf"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    printed = np.frombuffer(bytes.fromhex(ran.stderr), np.uint8).reshape(len(rows), -1)
    real = np.float64 if "typedef double m_real" in header else np.float32
    return printed[:, :-4].copy().view(real), printed[:, -4:].copy().view(np.int32)[:, 0]
