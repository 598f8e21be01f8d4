# shellcheck shell=sh disable=SC2154 # ./edit-config sets the variables
# The part of ./edit-config that deals with the config's imports.

DROP_IN_MARK="# Written by lazaret's installer, which rewrites and removes this file."

# One a line. containerd 1.7 prints the files that it has read, and 2.x the entries as they are written. From 2.2 on
# they include a default folder, which is read only if a file names it too.
imports() {
    sed -n 's/^imports = \[.\(.*\).\]$/\1/p' "$work/old.dump" | sed "s/[\"'], [\"']/\n/g"
}

# Prints a path for each entry that takes in a folder's files, such as conf.d/*.toml.
drop_in_paths() {
    imports | sed -n '/^[^*?[]*\*[^*?[/]*$/s/\*/lazaret/p' | while read -r entry; do
        absolute "${config%/*}" "$entry"
    done
}

is_our_drop_in() {
    [ -f "$1" ] && [ "$(sed 1q "$1" | tr -d '\r')" = "$DROP_IN_MARK" ]
}

# find_drop_in LIKELY_PATH
find_drop_in() {
    (echo "$1" && drop_in_paths) | while read -r path; do
        if is_our_drop_in "$path"; then
            echo "$path"
            break
        fi
    done
}

# containerd 1.7 lets an imported file replace all CRI settings. There a drop-in that does no harm today would hide
# whatever is added to the config later.
merges_imports() {
    (echo "version = $version" && cat "$snippet") >"$work/imported.toml"
    printf 'version = %s\nimports = ["imported.toml"]\n' "$version" >"$work/importing.toml"
    sed s/runtimes.lazaret/runtimes.survivor/ "$snippet" >>"$work/importing.toml"
    sh "$here/dump-config" "$containerd" "$work/importing.toml" 2>/dev/null | grep -q 'runtimes\.survivor'
}

# try_drop_in PATH: it has the config's own version, since containerd refuses a higher one, and may misread a lower.
try_drop_in() (
    [ ! -e "$1" ] || [ "$1" = "$earlier" ] || return 1
    folder=${1%/*}
    if [ ! -d "$folder" ]; then
        mkdir "$folder" 2>/dev/null || return 1
        trap 'rmdir "$folder"' EXIT
    fi
    # "test -w" overlooks a read-only mount.
    touch "$folder" 2>/dev/null || return 1
    copy_set bare new
    (printf '%s\n' "$DROP_IN_MARK" "version = $version" && handler_text) >"$work/new/drop-in"
    echo "$1" >"$work/new/drop-in.path"
    try_settings new && handler_is_right new && [ -z "$(other_changes bare new)" ]
)

# Makes the set "new", or fails if no drop-in will do. With no config file, containerd imports nothing.
add_drop_in() {
    drop_in_paths >"$work/drop-in-paths"
    [ -e "$config" ] && [ -s "$work/drop-in-paths" ] && merges_imports || return 1
    while read -r path; do
        if try_drop_in "$path"; then
            return 0
        fi
    done <"$work/drop-in-paths"
    return 1
}

# On 2.x a missing import passes "config dump", yet containerd would start with neither the new config nor the old. A
# relative entry of an imported file starts from a folder that the dump does not name.
require_imports() {
    imports | grep -vF '*' | while read -r entry; do
        case $entry in
            /*) ;;
            *) grep -qF -e "'$entry'" -e "\"$entry\"" "$work/old/config" || continue ;;
        esac
        [ -e "$(absolute "${config%/*}" "$entry")" ] ||
            die "containerd would not start again: $config imports $entry, which does not exist"
    done
}
