# Loaded after manager by the tests of writable roots, images and snapshots. Their default policy has a writable root.
# shellcheck shell=bash

# Loop devices are the whole machine's, so the data directory has a name that no other test's has.
setup() {
    make_sandbox_scratch "data-$SRANDOM"
    prepare_for_manager
    export HOME=$SCRATCH/home
    unset REGISTRY_AUTH_FILE DOCKER_CONFIG XDG_CONFIG_HOME {HTTP,HTTPS}_PROXY {http,https}_proxy
    writable default
}

teardown() {
    local status=0
    clear_manager || status=1
    wait_until has_disks 0 || status=1
    [[ -z ${MOUNTED-} ]] || umount "${MOUNTED[@]}"
    clear_scratch && return "$status"
}

# Usage: writable POLICY [YAML LINE]...
writable() {
    printf '%s\n' 'readonly_root: false' 'limits: {disk: 32M, memory: 1G, timeout: 2m}' "${@:2}" | write_policy "$1"
}

# Usage: mount_for_test MOUNT_ARGUMENT... The last is the target.
mount_for_test() {
    mount "$@" && MOUNTED=("${!#}" "${MOUNTED[@]}")
}

has_disks() {
    [[ $(grep -ls "/${DATA##*/}/" /sys/block/loop*/loop/backing_file | wc -l) == "$1" ]]
}

has_layers() {
    [[ $(find "$DATA/layers" -mindepth 1 -maxdepth 1 | wc -l) == "$1" ]]
}

has_no_staging() {
    [[ -d $DATA && -z $(find "$DATA" -path "$DATA/staging/*" -print -quit) ]]
}

## Images

# Usage: pack NAME [DIR]. Makes the layer NAME.tar of that directory, or of the one called NAME.
pack() {
    tar --numeric-owner -C "${2-$1}" -cf "$1.tar" .
}

# Makes base.tar, with busybox and the users root and guest.
pack_base() {
    rm -f "$ROOTFS"/bin/{probe,fork-bomb}
    pack base "$ROOTFS"
}

# Usage: add_blob FILE MEDIA_TYPE. Prints its descriptor.
add_blob() {
    local sum
    sum=$(sha256sum <"$1" | cut -c -64)
    install -D "$1" "layout/blobs/sha256/$sum"
    printf '{"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %d}' "$2" "$sum" "$(stat -c %s "$1")"
}

# Usage: make_image TAG JQ_OBJECT LAYER... The object adds to the image's config. $PACKER is gzip or zstd. The image is
# in the OCI layout "layout", and $IMAGE names it.
make_image() {
    local layer layers=() ids=() config
    for layer in "${@:3}"; do
        ids+=("sha256:$(sha256sum <"$layer.tar" | cut -c -64)")
        "${PACKER-gzip}" -1 <"$layer.tar" >blob
        layers+=("$(add_blob blob "layer.v1.tar+${PACKER-gzip}")")
    done
    jq -n --arg machine "$(dpkg --print-architecture)" '{architecture: $machine, os: "linux", config: {Env: ["PATH=/bin"]},
        rootfs: {type: "layers", diff_ids: $ARGS.positional}} * '"$2" --args "${ids[@]}" >blob
    config=$(add_blob blob config.v1+json)
    jq -n --argjson config "$config" '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json",
        config: $config, layers: $ARGS.positional}' --jsonargs "${layers[@]}" >blob
    add_blob blob manifest.v1+json | jq --arg tag "$1" '.annotations["org.opencontainers.image.ref.name"] = $tag' >"layout/$1.tag"
    jq -s '{schemaVersion: 2, manifests: .}' layout/*.tag >layout/index.json
    echo '{"imageLayoutVersion": "1.0.0"}' >layout/oci-layout
    IMAGE=oci:$SCRATCH/layout:$1
}

# Sets $IMAGE to a Debian with Python, pip, git and sudo.
use_debian() {
    [[ -e $LAZARET_DEBIAN_IMAGE ]] || skip "there is no $LAZARET_DEBIAN_IMAGE: see tests/debian-image"
    IMAGE=oci:$LAZARET_DEBIAN_IMAGE:test
}

# Usage: in_image [FLAG]... SCRIPT
in_image() {
    sandbox --image "$IMAGE" "${@:1:$#-1}" -- sh -c "${!#}"
}

## A registry

REGISTRY=127.0.0.1:5000

# Usage: start_registry [YAML LINE]...
start_registry() {
    printf '%s\n' 'version: 0.1' "storage: {filesystem: {rootdirectory: $SCRATCH/registry}}" "http: {addr: '$REGISTRY'}" \
        "$@" >registry.yaml
    background docker-registry serve registry.yaml &>registry.log
    wait_until "${CURL[@]}" --output /dev/null "http://$REGISTRY/v2/"
}

# Usage: push NAME:TAG [SKOPEO_OPTION]... Copies $IMAGE there.
push() {
    skopeo copy --quiet --preserve-digests --dest-tls-verify=false "${@:2}" "$IMAGE" "docker://$REGISTRY/$1"
}

## Snapshots

# Usage: snapshot [NAME]. Of $BOX. Sets $SNAPSHOT to its id.
snapshot() {
    expect 201 POST "$BOX/snapshots" "$(jq -nc '{name: $ARGS.positional[0]} | del(.[] | nulls)' --args "$@")" || return
    # shellcheck disable=SC2034,SC2154 # The tests use it, and expect sets the output.
    SNAPSHOT=$(jq -r .id <<<"$output")
}

# Usage: prints TEXT. Of the last result.
prints() {
    # shellcheck disable=SC2016 # jq expands it.
    answer_is --arg text "$1" '.exit_code == 0 and .stdout == $text + "\n"'
}
