#!/usr/bin/env bats
# Containers and pods that the previous release started, with its wardens and proxies, in the hands of this build.
# busybox's pivot_root makes one call of the escape class, and its `unshare -U` one that is denied.
# shellcheck disable=SC2016 # jq and the container's shell expand them.

load helpers
load sandbox
load agent
load egress
load upgrade

MiB=$((1 << 20))

setup() {
    make_agent_scratch
    install_previous
}

states_of_all() {
    lazaret list --quiet | while read -r id; do lazaret state "$id"; done | jq --slurp .
}

@test "plain containers in every status keep their state, and take every command" {
    AGENT=("$LAZARET")
    set_memory_limit $((64 * MiB))
    edit_config --arg log "$SCRATCH/stopped" '.annotations = {note: "kept"} | .process.env += ["GREETING=hello"]
        | .hooks.poststop = [{path: "/bin/sh", args: ["sh", "-c", "/usr/bin/jq -r .id >>\($log)"]}]'
    detach created create
    for id in paused stopped box; do detach "$id" run --detach; done
    lazaret pause paused
    lazaret kill stopped KILL
    wait_until has_status stopped stopped
    states=$(states_of_all) list=$(lazaret list --format json)

    upgrade
    still_holds "$states" "$(states_of_all)"
    run -0 lazaret list --format json
    still_holds "$list" "$output"
    output_json 'map([.id, .status]) == [["box", "running"], ["created", "created"], ["paused", "paused"],
        ["stopped", "stopped"]]'
    lazaret start created
    lazaret resume paused
    for id in created paused box; do
        run -0 lazaret exec "$id" sh -c 'echo $GREETING $(tr "\0" " " </proc/1/cmdline)'
        output_is "hello sleep 10000"
    done
    [[ $(lazaret ps --format json box | jq -c .) == "[$PID]" ]]
    run -0 lazaret events --stats box
    output_json --argjson limit $((64 * MiB)) '.data.memory.usage.limit == $limit and .data.pids.current == 1'
    lazaret update --memory 32M --pids-limit 17 box
    [[ $(memory_limit) == $((32 * MiB)) && $(cgroup_value pids.max) == 17 ]]
    lazaret pause box
    has_status paused
    lazaret resume box
    lazaret kill box KILL
    wait_until has_status stopped
    for id in box stopped; do lazaret delete "$id"; done
    for id in created paused; do lazaret delete --force "$id"; done
    [[ $(xargs <stopped) == "box stopped created paused" ]]
    assert_nothing_left
}

@test "a container keeps its stored policy, and its warden goes on counting" {
    write_policy mine <<<'{version: 1, limits: {memory: 128Mi, pids: 40}, syscalls: mine}'
    echo '{"defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{"names": ["munlockall"], "action": "SCMP_ACT_ERRNO", "errnoRet": 33}]}' \
        >"$POLICIES/mine.seccomp.json"
    name_policy mine
    start_box
    run -1 lazaret exec box pivot_root . .
    verdict_becomes '.escape_attempts[0].count == 1'
    state=$(lazaret state box) verdict=$(jq 'del(.wall_ms, .cpu_ms, .peak_memory_bytes)' verdict.json)
    rm "$POLICIES"/mine.*

    upgrade
    is_previous lazaret-warden lazaret-agent
    still_holds "$state" "$(lazaret state box)"
    still_holds "$verdict" "$(lazaret sandbox why box)"
    run -0 lazaret exec --cap CAP_SYS_ADMIN box sh -c 'probe; grep CapEff /proc/self/status'
    output_is EDOM $'CapEff:\t0000000000000000'
    run -1 lazaret exec box pivot_root . .
    verdict_becomes '.reason == null and .escape_attempts == [{kind: "mount", syscall: "pivot_root", count: 2}]'
    lazaret update --memory 64M --pids-limit 99 box
    [[ $(memory_limit) == $((64 * MiB)) && $(cgroup_value pids.max) == 40 ]]
    lazaret pause box
    has_status paused
    lazaret resume box
    lazaret kill box KILL
    await_verdict
    lazaret delete box
    assert_nothing_left
    why
    verdict_is '.policy == "mine" and .reason == "exited" and .limits_hit == [] and .denied == []
        and .escape_attempts == [{kind: "mount", syscall: "pivot_root", count: 2}]'
}

@test "a warden keeps its deadline and its on_escape, whichever release starts the container" {
    write_policy pod <<<'{version: 1, limits: {timeout: 2s}}'
    write_policy harsh <<<'{version: 1, on_escape: kill}'
    detach late create
    detach early run --detach
    name_policy harsh
    start_box

    upgrade
    lazaret start late
    run -1 lazaret exec box unshare -U true
    run -137 lazaret exec box sh -c 'pivot_root . .; sleep 10000'
    await_verdict
    verdict_is '.reason == "escape" and .denied == [{kind: "syscall", target: "unshare", count: 1}]'
    for id in early late; do
        await_verdict "$id"
        verdict_is '.reason == "timeout" and .limits_hit == ["timeout"] and .wall_ms >= 2000'
        has_status stopped "$id"
    done
}

@test "wardens of both releases count towards one namespace's breaker" {
    write_policy pod <<<'{breaker: {failures: 4, window: 1h, cooldown: 1h}}'
    start_pod agents
    for id in first third; do detach "$id" run --detach; done
    run -1 lazaret exec first pivot_root . .
    wait_until breakers_are '[["namespace:agents", "closed", 1, "escape"]]'

    upgrade
    for id in second fourth; do detach "$id" run --detach; done
    run -1 lazaret exec second pivot_root . .
    wait_until breakers_are '[["namespace:agents", "closed", 2, "escape"]]'
    run -1 lazaret exec third pivot_root . .
    wait_until breakers_are '[["namespace:agents", "closed", 3, "escape"]]'
    run -1 lazaret exec fourth pivot_root . .
    wait_until breakers_are '[["namespace:agents", "open", 4, "escape"]]'
    annotate sandbox agents
    run -1 lazaret run --bundle "$BUNDLE" refused
    [[ $output == *"the circuit breaker of 'namespace:agents' is open after too many runs with 'escape'"* ]]
}

# Gives the next pod a network with a route to egress.bash's internet.
make_pod_network() {
    ip netns add pod
    POD_NETWORK=/run/netns/pod MOUNTS_BEFORE=$(</proc/self/mountinfo)
    ip -n pod link add eth0 type veth peer name pod netns internet
    ip -n internet -batch - <<<$'address add 10.244.0.1/24 dev pod\nlink set pod up'
    ip -n pod -batch - <<<$'address add 10.244.0.2/24 dev eth0\nlink set eth0 up\nlink set lo up'
    ip -n pod route add default via 10.244.0.1
}

@test "a pod keeps its egress rules and its proxy, for containers of both releases" {
    make_pod_network
    write_policy team <<<'{egress: {allow: ["good.test:80"]}, limits: {pids: 11}, kubernetes: {default_for: [team]}}'
    start_pod team
    start_box
    run -1 lazaret exec box wget -qO- http://other.test/
    rm "$POLICIES/team.yaml"

    upgrade
    is_previous lazaret-proxy lazaret-proxy
    detach sibling run --detach
    [[ $(cgroup_value pids.max) == 11 ]]
    for id in box sibling; do
        run -0 lazaret exec "$id" wget -qO- http://good.test/
        output_is welcome
    done
    run -1 lazaret exec sibling wget -qO- http://other.test/
    for id in box sibling; do
        verdict_becomes '.policy == "team" and .namespace == "team" and .denied[0].target == "other.test:80"' "$id"
    done
    verdict_becomes '.denied == [{kind: "egress", target: "other.test:80", count: 2}]'
    [[ $(grep '^http' "$SEEN" | cut -d ' ' -f 2 | xargs) == "good.test good.test" ]]
    for id in sibling box pause; do lazaret delete --force "$id"; done
    assert_nothing_left
}
