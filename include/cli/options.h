/* What the commands that start a process share. */
#pragma once

#include "cli/command.h"
#include "runtime/runtime.h"

/* Those of create, which run has too. */
extern const LzFlag lz_create_flags[];

bool lz_options_read(const LzCall *call, bool detach, LzOptions *out, GError **error);

/* Where the programs differ. */
typedef struct LzDriver {
    bool (*create)(const LzCall *call, LzContainer *container, const LzOptions *options, LzAttachment *out,
                   GError **error);
    bool (*exec)(LzContainer *container, const LzProcess *process, const LzOptions *options, LzAttachment *out,
                 GError **error);
    bool (*before_start)(LzContainer *container, GError **error);
    bool (*before_update)(LzContainer *container, LzResources *resources, GError **error);
} LzDriver;
