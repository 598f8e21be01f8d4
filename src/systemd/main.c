/* lazaret-systemd makes the runtime's calls to systemd. It is a program of its own because libsystemd cannot be linked
 * statically, and to load it would slow every start.
 *
 *   lazaret-systemd system|user start  UNIT PROPERTY...
 *   lazaret-systemd system|user set    UNIT PROPERTY...
 *   lazaret-systemd system|user attach UNIT SUBGROUP PID
 *   lazaret-systemd system|user stop   UNIT DESCRIPTION
 *
 * A PROPERTY is NAME=VALUE, with the value in GVariant's text format. */
#include "base/error.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <systemd/sd-bus.h>

#define SERVICE "org.freedesktop.systemd1"
#define MANAGER_OBJECT "/org/freedesktop/systemd1", SERVICE ".Manager"
#define JOB_TIMEOUT (120 * G_TIME_SPAN_SECOND)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_bus, sd_bus_flush_close_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_bus_message, sd_bus_message_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_bus_slot, sd_bus_slot_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sd_bus_error, sd_bus_error_free)

static bool check(int result, const char *what, GError **error) {
    return result >= 0 || lz_fail(error, -result, "%s", what);
}

static int append_value(sd_bus_message *message, GVariant *value) {
    const char *type = g_variant_get_type_string(value);
    if (g_str_equal(type, "s"))
        return sd_bus_message_append(message, type, g_variant_get_string(value, NULL));
    if (g_str_equal(type, "b"))
        return sd_bus_message_append(message, type, (int) g_variant_get_boolean(value));
    if (strchr("ynqiuxtd", *type))
        return sd_bus_message_append_basic(message, *type, g_variant_get_data(value));
    if (*type != 'a' && *type != '(')
        return -EOPNOTSUPP;
    g_autofree char *contents = g_strndup(type + 1, strlen(type) - (*type == 'a' ? 1 : 2));
    int result = sd_bus_message_open_container(message, *type == 'a' ? 'a' : 'r', contents);
    for (size_t i = 0; result >= 0 && i < g_variant_n_children(value); i++) {
        g_autoptr(GVariant) child = g_variant_get_child_value(value, i);
        result = append_value(message, child);
    }
    return result < 0 ? result : sd_bus_message_close_container(message);
}

static bool append_property(sd_bus_message *message, const char *property, GError **error) {
    g_auto(GStrv) parts = g_strsplit(property, "=", 2);
    if (!parts[0] || !parts[1])
        return lz_fail(error, 0, "expected NAME=VALUE");
    g_autoptr(GVariant) value = g_variant_parse(NULL, parts[1], NULL, NULL, error);
    return value && check(sd_bus_message_open_container(message, 'r', "sv"), "encode", error)
        && check(sd_bus_message_append(message, "s", parts[0]), "encode", error)
        && check(sd_bus_message_open_container(message, 'v', g_variant_get_type_string(value)), "encode", error)
        && check(append_value(message, value), "encode", error)
        && check(sd_bus_message_close_container(message), "encode", error)
        && check(sd_bus_message_close_container(message), "encode", error);
}

static bool append_properties(sd_bus_message *message, char **properties, GError **error) {
    if (!check(sd_bus_message_open_container(message, 'a', "(sv)"), "encode", error))
        return false;
    for (; *properties; properties++)
        if (!append_property(message, *properties, error))
            return lz_wrap(error, "property '%s'", *properties);
    return check(sd_bus_message_close_container(message), "encode", error);
}

static bool new_call(sd_bus *bus, const char *method, sd_bus_message **out, GError **error) {
    return check(sd_bus_message_new_method_call(bus, out, SERVICE, MANAGER_OBJECT, method), method, error);
}

/* A unit that is gone gives ENOENT. */
static bool send_call(sd_bus *bus, sd_bus_message *request, sd_bus_message **out_reply, GError **error) {
    g_auto(sd_bus_error) refusal = SD_BUS_ERROR_NULL;
    if (sd_bus_call(bus, request, JOB_TIMEOUT, &refusal, out_reply) >= 0)
        return true;
    lz_error_set(error, 0, "%s", refusal.message);
    (*error)->code = sd_bus_error_has_name(&refusal, SERVICE ".NoSuchUnit") ? ENOENT : 0;
    return false;
}

typedef struct {
    const char *path;
    char *result;
} Job;

static int on_job_removed(sd_bus_message *signal, void *data, sd_bus_error *unused) {
    Job *job = data;
    const char *path = NULL, *result = NULL;
    if (sd_bus_message_read(signal, "uoss", NULL, &path, NULL, &result) >= 0 && g_strcmp0(path, job->path) == 0)
        job->result = g_strdup(result);
    return 0;
}

/* systemd announces the end of a job to whoever asked for it. */
static bool run_job(sd_bus *bus, sd_bus_message *request, GError **error) {
    Job job = {0};
    g_autoptr(sd_bus_slot) slot = NULL;
    g_autoptr(sd_bus_message) reply = NULL;
    if (!check(sd_bus_match_signal_async(bus, &slot, NULL, MANAGER_OBJECT, "JobRemoved", on_job_removed, NULL, &job),
               "watch jobs", error)
        || !send_call(bus, request, &reply, error)
        || !check(sd_bus_message_read(reply, "o", &job.path), "read the job", error))
        return false;
    for (int64_t deadline = g_get_monotonic_time() + JOB_TIMEOUT; !job.result;) {
        int64_t left = deadline - g_get_monotonic_time();
        int result = left > 0 ? sd_bus_process(bus, NULL) : -ETIMEDOUT;
        if (!check(result == 0 ? sd_bus_wait(bus, (uint64_t) left) : result, "wait for the job", error))
            return false;
    }
    g_autofree char *result = job.result;
    return g_str_equal(result, "done") || lz_fail(error, 0, "the job ended as '%s'; see the journal", result);
}

static bool start(sd_bus *bus, const char *unit, char **properties, GError **error) {
    g_autoptr(sd_bus_message) request = NULL;
    return new_call(bus, "StartTransientUnit", &request, error)
        && check(sd_bus_message_append(request, "ss", unit, "fail"), "encode", error)
        && append_properties(request, properties, error)
        && check(sd_bus_message_append(request, "a(sa(sv))", 0), "encode", error) && run_job(bus, request, error);
}

static bool set(sd_bus *bus, const char *unit, char **properties, GError **error) {
    g_autoptr(sd_bus_message) request = NULL;
    return new_call(bus, "SetUnitProperties", &request, error)
        && check(sd_bus_message_append(request, "sb", unit, true), "encode", error)
        && append_properties(request, properties, error) && send_call(bus, request, NULL, error);
}

static bool attach(sd_bus *bus, const char *unit, char **args, GError **error) {
    g_autoptr(sd_bus_message) request = NULL;
    uint64_t pid = 0;
    if (!args[0] || !args[1] || !lz_text_unsigned(args[1], INT32_MAX, &pid))
        return lz_fail(error, 0, "expected SUBGROUP PID");
    return new_call(bus, "AttachProcessesToUnit", &request, error)
        && check(sd_bus_message_append(request, "ssau", unit, args[0], 1, (uint32_t) pid), "encode", error)
        && send_call(bus, request, NULL, error);
}

/* A unit of this name with another description is another container's. So is none at all, whose description is its
 * name. */
static bool stop(sd_bus *bus, const char *unit, char **args, GError **error) {
    g_autoptr(sd_bus_message) request = NULL;
    g_autofree char *path = NULL;
    g_autofree char *description = NULL;
    if (!check(sd_bus_path_encode("/org/freedesktop/systemd1/unit", unit, &path), "encode", error)
        || !check(sd_bus_get_property_string(bus, SERVICE, path, SERVICE ".Unit", "Description", NULL, &description),
                  "read the description", error))
        return false;
    return g_strcmp0(description, args[0]) != 0
        || (new_call(bus, "StopUnit", &request, error)
            && check(sd_bus_message_append(request, "ss", unit, "replace"), "encode", error)
            && (run_job(bus, request, error) || lz_forgive(error, ENOENT)));
}

/* Root speaks to systemd directly, as systemctl does, and so needs no D-Bus daemon. */
static bool connect_to(const char *instance, sd_bus **out, GError **error) {
    if (g_str_equal(instance, "user"))
        return check(sd_bus_open_user(out), "connect to the user's bus", error);
    return check(sd_bus_new(out), "connect", error)
        && check(sd_bus_set_address(*out, "unix:path=/run/systemd/private"), "connect", error)
        && check(sd_bus_start(*out), "connect to systemd", error);
}

static bool run(int argc, char **argv, GError **error) {
    static const struct {
        const char *name;
        bool (*call)(sd_bus *bus, const char *unit, char **args, GError **error);
    } verbs[] = {{"start", start}, {"set", set}, {"attach", attach}, {"stop", stop}};
    for (size_t i = 0; argc > 3 && i < G_N_ELEMENTS(verbs); i++) {
        g_autoptr(sd_bus) bus = NULL;
        if (g_str_equal(argv[2], verbs[i].name))
            return connect_to(argv[1], &bus, error) && verbs[i].call(bus, argv[3], argv + 4, error);
    }
    return lz_fail(error, 0, "this program is run by lazaret --systemd-cgroup, not by hand");
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    if (run(argc, argv, &error))
        return 0;
    fprintf(stderr, "%s\n", error->message);
    return 1;
}
