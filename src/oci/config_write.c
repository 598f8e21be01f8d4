#include "oci/config.h"

static void write_id_map(LzWriter *writer, const char *key, LzIdMap map) {
    if (!map.count)
        return;
    lz_writer_array(writer, key);
    LZ_EACH (range, map) {
        lz_writer_object(writer, NULL);
        lz_writer_number(writer, "containerID", range->container_id);
        lz_writer_number(writer, "hostID", range->host_id);
        lz_writer_number(writer, "size", range->size);
        lz_writer_object_end(writer);
    }
    lz_writer_array_end(writer);
}

static void write_mounts(LzWriter *writer, const LzConfig *config) {
    lz_writer_array(writer, "mounts");
    LZ_EACH (mount, config->mounts) {
        lz_writer_object(writer, NULL);
        lz_writer_text(writer, "destination", mount->destination, -1);
        lz_writer_string(writer, "type", mount->type);
        lz_writer_text(writer, "source", mount->source, -1);
        lz_writer_strings(writer, "options", mount->options);
        write_id_map(writer, "uidMappings", mount->uid_map);
        write_id_map(writer, "gidMappings", mount->gid_map);
        lz_writer_object_end(writer);
    }
    lz_writer_array_end(writer);
}

static void write_user(LzWriter *writer, const LzUser *user) {
    lz_writer_object(writer, "user");
    lz_writer_number(writer, "uid", user->uid);
    lz_writer_number(writer, "gid", user->gid);
    lz_writer_array(writer, "additionalGids");
    LZ_EACH (gid, user->additional_gids)
        lz_writer_number(writer, NULL, *gid);
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
}

static void write_process(LzWriter *writer, const LzProcess *process) {
    lz_writer_object(writer, "process");
    lz_writer_strings(writer, "args", process->args);
    lz_writer_string(writer, "cwd", process->cwd);
    if (process->oom_score_adj)
        lz_writer_known(writer, "oomScoreAdj", *process->oom_score_adj);
    write_user(writer, &process->user);
    lz_writer_array(writer, "rlimits");
    LZ_EACH (limit, process->rlimits) {
        lz_writer_object(writer, NULL);
        lz_writer_string(writer, "type", lz_name_of(lz_rlimit_names, limit->resource));
        lz_writer_number(writer, "soft", limit->soft);
        lz_writer_number(writer, "hard", limit->hard);
        lz_writer_object_end(writer);
    }
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
}

static void write_linux(LzWriter *writer, const LzConfig *config) {
    lz_writer_object(writer, "linux");
    lz_writer_string(writer, "cgroupsPath", config->cgroups_path);
    write_id_map(writer, "uidMappings", config->uid_map);
    write_id_map(writer, "gidMappings", config->gid_map);
    lz_writer_array(writer, "namespaces");
    LZ_EACH (namespace, config->namespaces) {
        lz_writer_object(writer, NULL);
        lz_writer_string(writer, "type", lz_name_of(lz_namespace_names, namespace->type));
        lz_writer_string(writer, "path", namespace->path);
        lz_writer_object_end(writer);
    }
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
}

char *lz_config_format(const LzConfig *config) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "ociVersion", config->oci_version);
    lz_writer_string(writer, "hostname", config->hostname);
    lz_writer_object(writer, "root");
    lz_writer_text(writer, "path", config->root.path, -1);
    lz_writer_object_end(writer);
    write_process(writer, &config->process);
    write_linux(writer, config);
    write_mounts(writer, config);
    lz_writer_object_end(writer);
    return lz_writer_finish(writer);
}
