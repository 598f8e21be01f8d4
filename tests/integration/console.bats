#!/usr/bin/env bats
# The console, in Chromium, which is driven through WebDriver.
# shellcheck disable=SC2016 # jq expands them.

load helpers
load sandbox
load egress
load manager
load browser

CONSOLE=http://127.0.0.1:9470 TOKEN=operator-0123456789abcdef
WAITING='//article[not(contains(@class, "settled"))]'

# Usage: find_element XPATH. Waits for it, and sets $ELEMENT to its route.
find_element() {
    wait_until browser /element --arg value "$1" '{using: "xpath", $value}' || return
    ELEMENT=/element/$(jq -r '.[]' <<<"$output")
}

# Usage: press LABEL [XPATH_OF_ITS_PLACE]
press() {
    find_element "${2-}//button[. = '$1' and not(@disabled)]" && browser "$ELEMENT/click" '{}'
}

# By the keyboard: U+E007 is Enter.
sign_in() {
    find_element '//input' && browser "$ELEMENT/value" --arg token "$1" '{text: "\($token)\ue007"}'
}

open_console() {
    printf -- '- {name: %s, token: %s}\n' operator $TOKEN scraper "$TOKEN-2, role: metrics" >admins.yaml
    serve --admin-listen "${CONSOLE#*//}" --admin-tokens admins.yaml --socket-group nogroup
    open_browser
    visit $CONSOLE
}

# Usage: submit NAME SCRIPT [JQ_OBJECT]. A run that waits for approval, as $JOB. Sets $CARD to the XPath of its card.
submit() {
    post_aside "$1" /v1/runs "$(request "$2 # $1" "${3-}")"
    CARD="//article[contains(., '# $1')]"
    find_element "$CARD"
}

# Usage: result_is NAME FILTER
result_is() {
    wait_until test -s "$1.json" && output=$(<"$1.json") && answer_is "$2"
}

@test "only an admin token signs in, and then the page shows sandboxes, events, counters and a breaker to reset" {
    write_policy default <<<'{breaker: {failures: 2, window: 10m, cooldown: 10m}, on_escape: kill}'
    # Its agent has a slash, which the route to its breaker must encode.
    as_coder() {
        setpriv --reuid 4001 --regid 65534 --clear-groups "${CURL[@]}" --fail --unix-socket "$SOCKET" \
            --data "$(request "$1" '{agent: "coder"}')" localhost/v1/runs
    }
    open_console
    create '{"limits": {"memory": "96Mi"}}'
    for token in wrong-0123456789abcdef $TOKEN-2; do
        evaluate '$("#notice").replaceChildren()'
        sign_in "$token"
        wait_until holds '$("#notice").innerText !== ""'
        holds '$("#console").hidden && !$("#sandboxes li") && sessionStorage.length === 0'
    done
    sign_in $TOKEN
    wait_until shows '#sandboxes' "$ID"
    shows '#sandboxes' '/ 96Mi'
    shows header operator

    for _ in 1 2; do as_coder 'busybox pivot_root / /'; done
    wait_until shows '#breakers' $'open\nuid:4001/coder'
    wait_until shows '#events' 'mount, pivot_root'
    wait_until holds '$("#escape_attempts strong").innerText === "2" && $("#escape_attempts path").getBBox().height > 0'
    run -22 as_coder :
    press Reset
    wait_until shows '#events' 'by operator'
    as_coder :

    visit $CONSOLE
    wait_until shows '#events' 'mount, pivot_root'
    sed -i '/name: operator/d' admins.yaml
    wait_until holds '!$("#sign-in").hidden && !$("#events li") && sessionStorage.length === 0'
}

@test "Allow releases a run and Deny refuses it, and no card slides under the pointer" {
    write_policy default <<<'approval: always'
    open_console
    sign_in $TOKEN
    submit first 'echo ran'
    first=$CARD
    submit second 'echo ran'
    place='Array.from(document.querySelectorAll("article"), card => card.offsetTop).join()'
    evaluate "window.before = $place"
    press Allow "$first"
    result_is first '.stdout == "ran\n"'
    wait_until shows article Allowed
    # With the clock put forward the first card is due to go, and the next card shows that a poll has passed.
    evaluate 'Date.now = (now => () => now() + 60000)(Date.now)'
    submit third 'echo ran'
    holds "$place.startsWith(before + ',')"
    [[ ! -s second.json ]]

    evaluate 'new MutationObserver(() => window.held = $("article .primary").disabled).observe($("#approvals"), {childList: true})'
    find_element '//header/h1'
    browser "$ELEMENT/click" '{}'
    wait_until holds window.held
    press Deny "//article[contains(., '# second')]"
    result_is second '.reason != "exited" and .stdout == ""'
    journal_is 'map(select(.event == "approval") | [.decision, .by]) == [["allow", "operator"], ["deny", "operator"]]'
    [[ ! -s third.json ]]
    kill "$JOB"
    wait_until shows '#approvals' 'No longer waiting'
}

@test "a connection is allowed once, allowed for the sandbox, or denied" {
    write_policy default <<<'egress: {unlisted: ask}'
    open_console
    sign_in $TOKEN
    post_aside run /v1/runs "$(request 'for host in good good good other; do curl -sf http://$host.test/ || echo refused; done')"
    press 'Allow once' "${WAITING}[contains(., 'good.test:80')]"
    wait_until shows '#approvals' Allowed
    press 'Allow for this sandbox' "${WAITING}[contains(., 'good.test:80')]"
    press Deny "${WAITING}[contains(., 'other.test:80')]"
    result_is run '.stdout == "welcome\nwelcome\nwelcome\nrefused\n"'
    never_seen other.test
}

@test "a workload's text stays text, what is left out is flagged, and nothing is loaded from elsewhere" {
    write_policy default <<<'approval: always'
    open_console
    sign_in $TOKEN
    jq -n '"<img src=//127.0.0.1:8000/ onerror=alert(1)></script>" as $markup | {
        command: ["echo", "two words", "", $markup, "\u001b[2J\r\u202eabc\u2066\u200b\u00a0\udb40\udc41\u0085"],
        env: {NAME: "\u202e"}, stdin: "a\(" " * 900)b\n\("c" * 900)\u001b]0;\u0007",
        files: {"<b>\u202etxt.py": ($markup | @base64), big: ("print(1)\n" * 300000 | @base64)}}' >request.json
    post_aside run /v1/runs @request.json
    find_element "$WAITING"
    evaluate 'Array.from($(".words").children, word => word.textContent)'
    answer_is '. == ["echo", "two words", "empty", "<img src=//127.0.0.1:8000/ onerror=alert(1)></script>",
        "\\x1b[2J\\r\\u{202e}abc\\u{2066}\\u{200b}\\u{a0}\\u{e0041}\\u{85}"]'
    shows article '<b>\u{202e}txt.py'
    shows article 'You have not seen all of this run'
    evaluate '[$(".unseen").previousSibling.childElementCount, $(".unseen").innerText.replace(/\D/g, "")]'
    answer_is '.[0] * 9 - 1 + (.[1] | tonumber) == 9 * 300000'
    holds '/^[ -~]*$/.test($("article").textContent) && !$("img, article :is(b, a, script):not(.title *)")'
    browser /window/rect '{width: 400, height: 800}'
    holds '[document.documentElement, ...document.querySelectorAll("article, article :is(ul, ol)")]
        .every(element => element.scrollWidth <= element.clientWidth)'

    evaluate 'performance.getEntriesByType("resource").map(entry => new URL(entry.name).origin)'
    answer_is --arg origin $CONSOLE 'unique == [$origin]'
    # Whatever the content security policy stops is logged. The page itself comes with 401.
    browser /se/log '{type: "browser"}'
    answer_is 'length == 1 and (.[0].message | contains("401"))'
    kill "$JOB"

    write_policy pod <<<'approval: always'
    background "${LAZARET%/*}/lazaret-agent" --root "$ROOT" --data "$DATA" --policies "$POLICIES" run --bundle "$BUNDLE" box \
        </dev/null &>box.out
    press Deny "${WAITING}[contains(., 'Not shown: what the image and the mounts hold')]"
    job_exits 1
}

@test "another site can neither decide nor frame the console" {
    write_policy default <<<'approval: always'
    open_console
    sign_in $TOKEN
    submit run 'echo ran'
    route=$CONSOLE/v1/approvals/$("${CURL[@]}" --oauth2-bearer $TOKEN $CONSOLE/v1/overview | jq -r '.approvals[0]')
    mkdir site
    cat >site/index.html <<END
<iframe src="$CONSOLE"></iframe>
<form method="post" enctype="text/plain" action="$route"><input name='{"decision": "allow"}' type="hidden"><button>Win</button></form>
END
    background /usr/bin/python3 -m http.server --bind 127.0.0.1 --directory site 8000 </dev/null &>site.out
    wait_until "${CURL[@]}" --output /dev/null http://127.0.0.1:8000/
    visit http://127.0.0.1:8000/

    browser /frame '{id: 0}'
    holds 'location.protocol === "chrome-error:"'
    browser /frame '{id: null}'
    # Not even with the token.
    evaluate "Promise.all(['no-cors', 'cors'].map(mode => fetch('$route', {mode, method: 'POST', credentials: 'include',
        headers: {Authorization: 'Bearer $TOKEN'}, body: '{\"decision\": \"allow\"}'}).then(answer => answer.type, () => 'failed')))"
    answer_is '.[1] == "failed"'
    press Win
    wait_until holds "location.href === '$route' && performance.getEntriesByType('navigation')[0].responseStatus === 401"
    run -0 "${CURL[@]}" --oauth2-bearer $TOKEN --header 'Origin: http://127.0.0.1:8000' --data '{"decision": "allow"}' "$route"
    answer_is '.status == 403'

    visit $CONSOLE
    [[ ! -s run.json ]]
    press Allow "$WAITING"
    result_is run '.stdout == "ran\n"'
}
