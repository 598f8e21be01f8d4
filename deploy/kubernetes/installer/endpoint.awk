# Prints "endpoint=VALUE" if a kubelet config, in YAML or JSON, has the key containerRuntimeEndpoint. An empty VALUE
# asks for the default.
{
    sub(/(^|[ \t])#.*/, "")
    gsub(/["'\\]/, "")
    gsub(/[\t\r]/, " ")
    text = text " " $0
}

END {
    if (!sub(/.*containerRuntimeEndpoint *: *([>|][-+]? )? */, "", text))
        exit
    sub(/[ ,}].*/, "", text)
    # What ends in a colon is the next key.
    if (text ~ /^(null|~|.*:)$/)
        text = ""
    print "endpoint=" text
}
