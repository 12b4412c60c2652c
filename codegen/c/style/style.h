/* The house style of generated C, which is MISRA's: see docs/misra.md.
 *
 * Templates and the runtime are written as briefly as any other C. This spells out what they leave
 * implied, such as braces and the order of operators, and never changes what the code means. */
#ifndef C_STYLE_STYLE_H
#define C_STYLE_STYLE_H

#include "base/text.h"

/* `code` is whole definitions. Preprocessor lines, and so the bodies of macros, stay as they are.
 */
const char *styled(Arena *arena, const char *code);

#endif
