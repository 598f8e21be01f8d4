/* The names of images, and which of them a policy lets a request use. */
#pragma once

#include "policy/policy.h"

/* An image in a registry. It has a digest or else a tag. */
typedef struct {
    const char *registry, *repository, *tag, *digest;
    const char *text; /* All of it, in the one spelling that patterns are matched against. */
} LzReference;

/* If the text names what is on this machine, and not in a registry, its kind as skopeo calls that. Otherwise NULL. */
const char *lz_image_find_transport(const char *text);

/* As Docker reads one: "python" is "docker.io/library/python:latest". Beside a digest, a tag is dropped. */
bool lz_reference_parse(LzArena *arena, const char *text, LzReference *out, GError **error);

/* Whether it is "sha256:" and 64 hexadecimal digits. */
bool lz_image_is_digest(const char *text);
bool lz_reference_is_on_loopback(const LzReference *reference);

/* For an entry of "images". It is stored in the spelling of LzReference.text. */
extern const LzType lz_image_pattern_type;

/* Whether it is the policy's own image, or fits one of its patterns. */
bool lz_policy_allows_image(const LzPolicy *policy, const LzReference *reference);
