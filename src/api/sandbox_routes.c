#include "api/sandboxes.h"

#define SANDBOX "/v1/sandboxes/*"
#define PROCESS SANDBOX "/processes/*"

const LzRoute lz_sandbox_routes[] = {
    {"POST", "/v1/sandboxes", LZ_CALLER, lz_route_create_sandbox, LZ_BODY_WHOLE},
    {"GET", "/v1/sandboxes", LZ_CALLER, lz_route_list_sandboxes, LZ_BODY_WHOLE},
    {"GET", SANDBOX, LZ_CALLER, lz_route_show_sandbox, LZ_BODY_WHOLE},
    {"PATCH", SANDBOX, LZ_CALLER, lz_route_extend_sandbox, LZ_BODY_WHOLE},
    {"DELETE", SANDBOX, LZ_CALLER, lz_route_remove_sandbox, LZ_BODY_WHOLE},
    {"POST", SANDBOX "/exec", LZ_CALLER, lz_route_exec, LZ_BODY_WHOLE},
    {"POST", SANDBOX "/processes", LZ_CALLER, lz_route_start_process, LZ_BODY_WHOLE},
    {"GET", SANDBOX "/processes", LZ_CALLER, lz_route_list_processes, LZ_BODY_WHOLE},
    {"GET", PROCESS, LZ_CALLER, lz_route_show_process, LZ_BODY_WHOLE},
    {"DELETE", PROCESS, LZ_CALLER, lz_route_remove_process, LZ_BODY_WHOLE},
    {"GET", PROCESS "/output", LZ_CALLER, lz_route_process_output, LZ_BODY_WHOLE},
    {"POST", PROCESS "/stdin", LZ_CALLER, lz_route_process_stdin, LZ_BODY_STREAMED},
    {"POST", PROCESS "/signal", LZ_CALLER, lz_route_signal_process, LZ_BODY_WHOLE},
    {"POST", PROCESS "/resize", LZ_CALLER, lz_route_resize_process, LZ_BODY_WHOLE},
    {"GET", SANDBOX "/files/**", LZ_CALLER, lz_route_get_file, LZ_BODY_WHOLE},
    {"PUT", SANDBOX "/files/**", LZ_CALLER, lz_route_put_file, LZ_BODY_STREAMED},
    {"DELETE", SANDBOX "/files/**", LZ_CALLER, lz_route_delete_file, LZ_BODY_WHOLE},
    {"GET", SANDBOX "/archive/**", LZ_CALLER, lz_route_get_archive, LZ_BODY_WHOLE},
    {"PUT", SANDBOX "/archive/**", LZ_CALLER, lz_route_put_archive, LZ_BODY_STREAMED},
    {0},
};
