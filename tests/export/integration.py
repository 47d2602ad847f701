"""A firmware project made from a bundle's guide alone."""

import re

import kinobs

# Runs the guide's task for `rich` on a swinging encoder, then prints a real: the one at an address, or the angle.
# With three arguments, it first writes a value to an address, as a calibration tool does.
MAIN = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "rich.h"
bool rich_start(void);
void rich_tick(void);
void rich_stop(void);
static int steps, blocks;
static float angle;
void rich_read_sensors(rich_inputs *in) { *in = (rich_inputs){0, 0, 0.3f * cosf(0.03f * steps++), false, true}; }
void rich_use_estimates(const rich_outputs *out) { angle = out->angle; }
void rich_read_block(rich_saved *block) { memset(block, 0xFF, sizeof *block); }
void rich_write_block(const rich_saved *block) { blocks += block != NULL; }
int main(int count, char **words)
{
    if (!rich_start()) return 1;
    if (count > 3) *(float *)strtoul(words[2], NULL, 0) = strtof(words[3], NULL);
    while (steps < 300) rich_tick();
    rich_stop();
    printf("%.9g %d", count > 1 ? *(float *)strtoul(words[1], NULL, 0) : angle, blocks);
    return 0;
}
"""
_FILES = {"c": "observer_task.c", "cmake": "CMakeLists.txt", "make": "Makefile", "h": "sections.h"}


def follow_guide(bundle, folder):
    kinobs.write_bundle(bundle, folder / bundle.interface.prefix)
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", bundle.files["GUIDE.md"], re.MULTILINE | re.DOTALL):
        if language in _FILES:
            (folder / _FILES[language]).write_text(code)
    (folder / "main.c").write_text(MAIN)
    return folder
