#include "driver/options/settings.h"

#include "base/file.h"
#include "jit/board.h"

/* A board implies the target that suits it. */
static const Target *chosen_target(Arena *arena, const Options *options)
{
    if (options->target)
        return find_target(arena, options->target);
    return find_target(arena,
                       options->board ? find_board(options->board, NULL)->target : "generic");
}

ProgramSettings program_settings(Context *context, const Model *model, const char *stem)
{
    const Options *options = context->options;

    Identity identity = model->identity;

    identity.options = options->as_given;
    return (ProgramSettings){.target = chosen_target(context->arena, options),
                             .prefix =
                                 options->name ? options->name : c_identifier(context->arena, stem),
                             .header_name = format(context->arena, "%s.h", stem),
                             .model_name = path_name(model->path),
                             .identity = identity,
                             .io_in_arena = options->io_in_arena,
                             .placement = options->placement};
}

const char *default_stem(Context *context, const Model *model)
{
    const char *name = context->options->name;

    return name ? name : c_identifier(context->arena, path_stem(context->arena, model->path));
}

Options *own_options(Context *context)
{
    Options *options = arena_copy(context->arena, context->options, 1, sizeof *options);

    context->options = options;
    return options;
}

bool computes_in_bf16(const Options *options, const Target *target)
{
    return options->compute && options->goal == GOAL_SPEED && target->isa->floats.multiplies_bf16;
}
