// A server for ports.bats, on port 8000. It also answers an upgrade, and then echoes.
"use strict";
const routes = {
    async echo(request, answer) {
        let size = 0;
        for await (const piece of request)
            size += piece.length;
        answer.setHeader("Set-Cookie", "a=b");
        answer.end(JSON.stringify({method: request.method, url: request.url, headers: request.headers, size}));
    },
    large: (request, answer) => answer.end(Buffer.alloc(50e6)),
    events: (request, answer) => answer.write("first\n"),
    early: (request, answer) => answer.writeHead(413).end("no"),
    cut: (request, answer) => answer.write("half", () => request.socket.destroy()),
    noise: request => request.socket.end("noise\r\n\r\n"),
    stall: request => request.socket.write("HTTP/1.1 100 Continue\r\n\r\n".repeat(9999)),
    leave: (request, answer, query) => answer.writeHead(307, {Location: query.get("to")}).end(),
    page: (request, answer) => answer.writeHead(200, {"Content-Type": "text/html"}).end("<title>page</title>"),
};

require("http").createServer((request, answer) => {
    const url = new URL(request.url, "http://localhost");
    routes[url.pathname.split("/")[1]](request, answer, url.searchParams);
}).on("upgrade", (request, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
        "Sec-WebSocket-Accept: a\r\n\r\nhello ");
    socket.pipe(socket);
}).listen(8000, "localhost", () => console.log("ready"));
