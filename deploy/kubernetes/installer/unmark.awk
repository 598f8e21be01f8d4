# Prints a config without the installer's block and the newline that came with it, and otherwise byte for byte. The
# input has one newline added, so that a last line without one can be told apart. Fails if the marks do not pair up.
/^[ \t]*# BEGIN lazaret/ {
    broken += inside
    inside = 1
    if (count && lines[count] ~ /^\r?$/)
        count--
    else
        joined = count
    next
}

/^[ \t]*# END lazaret/ {
    broken += !inside
    inside = 0
    next
}

!inside {
    lines[++count] = $0
}

END {
    if (broken || inside)
        exit 1
    if (joined && count == joined + 1 && lines[count] == "")
        count--
    for (i = 1; i <= count; i++)
        printf "%s%s", (i > 1 ? "\n" : ""), lines[i]
}
