#!/usr/bin/env bats
# Ordinary clients reach an allowed host as they are. They are told only which certificate to trust.
# bats file_tags=footprint

load helpers
load sandbox
load egress

client() {
    in_sandbox --in ca.pem --allow good.test:443 --allow good.test:80 --memory 1G "$@" && verdict_is '.denied == []'
}

@test "pip" {
    mkdir -p "$SITE/simple/tiny" tiny-1.dist-info
    printf '%s\n' 'Metadata-Version: 2.1' 'Name: tiny' 'Version: 1' >tiny-1.dist-info/METADATA
    echo 'Wheel-Version: 1.0' >tiny-1.dist-info/WHEEL
    /usr/bin/python3 -m zipfile -c "$SITE/simple/tiny/tiny-1-py3-none-any.whl" tiny-1.dist-info
    # shellcheck disable=SC2016 # The sandbox's shell expands it.
    run -0 client 'python3 $(echo /usr/share/python-wheels/pip-*.whl)/pip download --disable-pip-version-check \
        --cert ca.pem --index-url https://good.test/simple tiny'
    [[ $output == *"Successfully downloaded tiny"* ]]
}

@test "npm and Node's fetch" {
    echo '{"name": "tiny", "dist-tags": {"latest": "1.2.3"}, "versions": {"1.2.3": {"version": "1.2.3"}}}' >"$SITE/tiny"
    run -0 client --env NODE_EXTRA_CA_CERTS=ca.pem 'npm view --cafile ca.pem --no-update-notifier --registry https://good.test tiny version &&
        node --no-warnings -e "fetch(\"https://good.test/\").then(answer => answer.text()).then(console.log)"'
    output_is 1.2.3 welcome
}

@test "Node's tls.connect, which sends no SNI" {
    run -0 client --allow good.test:8443 'node -e "const peer = tls.connect({host: \"good.test\", port: 8443, ca: fs.readFileSync(\"ca.pem\")},
        () => peer.end(console.log(peer.authorized)))"'
    output_is true
    grep -x 'sni None' "$SEEN"
}

@test "HTTP/2 without TLS, as gRPC speaks it, is held to the allowed name" {
    background ip netns exec internet node -e 'http2.createServer((request, answer) => {
        console.log(request.authority)
        request.pipe(answer)
    }).listen(50051, () => console.log("ready"))' >server.out
    wait_until has_printed ready server
    cat >client.js <<'END'
const session = require("http2").connect("http://good.test:50051").on("error", () => {});
const post = headers => new Promise(done => {
    let size = 0;
    const stream = session.request({":method": "POST", ...headers}, {waitForTrailers: true});
    stream.on("wantTrailers", () => stream.sendTrailers({sum: "1"})).on("data", data => size += data.length);
    stream.on("error", () => {}).on("close", () => done(console.log(size))).end(Buffer.alloc(300000));
});
post({}).then(() => post({long: "~".repeat(30000)})).then(() => post({":authority": "other.test"})).then(() => session.close());
END
    run -0 in_sandbox --in client.js --allow good.test:50051 'node client.js'
    output_is 300000 300000 0
    was_denied good.test:50051 Host
    [[ $(<server.out) == $'ready\ngood.test:50051\ngood.test:50051' ]]
    kill "$JOB"
}

@test "git" {
    git init --quiet --bare "$SITE/repository"
    git init --quiet work
    git -C work -c user.name=a -c user.email=a@good.test commit --quiet --allow-empty --message first
    git -C work push --quiet "$SITE/repository" HEAD
    git -C "$SITE/repository" update-server-info
    run -0 client --env GIT_SSL_CAINFO=/workspace/ca.pem 'git clone -q https://good.test/repository && git -C repository log --format=%s'
    output_is first
}

@test "Java, whose offer of HTTP/2 does not reach the server" {
    cat >Get.java <<'END'
import java.net.http.*;
class Get {
    public static void main(String[] args) throws Exception {
        var request = HttpRequest.newBuilder(java.net.URI.create("http://good.test/")).build();
        System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
END
    run -0 client --in Get.java 'java Get.java'
    output_is welcome
    grep -x 'http good.test / None' "$SEEN"
}
