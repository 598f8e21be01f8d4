# Turns the output of "containerd config dump" into TABLE.KEY=VALUE lines that read alike for 1.7 and 2.x. Zero values
# are left out, since to containerd they are the same as absent ones, and so are the names of the files read.
{
    gsub(/["']/, "")
    sub(/^ +/, "")
}

/^\[/ {
    table = $0
    gsub(/^\[+|\]+$/, "", table)
    sub(/^plugins\.io\.containerd\.(grpc\.v1\.cri|cri\.v1\.runtime)\.containerd/, "cri", table)
    table = table "."
    next
}

sub(/ = /, "=") && !/^[^=]*=(0|false|\[\])?$/ && !/^imports=/ {
    print table $0
}
