"use strict";
// The console. Every string from the manager may be a workload's, so each reaches the page through text().

const POLL_MS = 1000;
const PATIENCE_MS = 10000;
const NOTICE_MS = 10000;
const HOLD_MS = 800; // how long a card must have been in its place before it can be allowed
const LINGER_MS = 2000; // how long a settled card shows its outcome at least
const MOST_PIECES = 10000;
const MOST_SETTLED = 50;
const MOST_EVENTS = 200;

let token = sessionStorage.getItem("token");

// Elements and text

const $ = selector => document.querySelector(selector);
const known = value => value !== null && value !== undefined;
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

// Makes "tag.class.class". Strings become text nodes, and empty children are left out.
function make(name, ...children) {
    const [tag, ...classes] = name.split(".");
    const element = document.createElement(tag);
    element.classList.add(...classes.filter(Boolean));
    for (const child of children.flat().filter(Boolean))
        element.append(child);
    return element;
}

// What cannot be seen or changes how its neighbours look: controls, format characters such as the direction marks, odd
// spaces, blank glyphs, and piles of accents, which paint over other lines.
const INVISIBLE = /([\p{C}\p{Default_Ignorable_Code_Point}\u2800\ufffc]|(?! )\p{Z}|(?<=\p{M}{2})\p{M})/u;
const NAMED = new Map([["\n", "\\n"], ["\r", "\\r"], ["\t", "\\t"]]);

function escaped(character) {
    const code = character.codePointAt(0), hex = code.toString(16);
    return NAMED.get(character) || (code < 0x80 ? `\\x${hex.padStart(2, "0")}` : `\\u{${hex}}`);
}

// The mark tells an escape from a backslash that the workload typed.
function text(value) {
    const parts = String(value).split(INVISIBLE);
    return make("span.text", parts.map((part, i) => i % 2 ? make("mark", escaped(part)) : part));
}

// Numbered, so that a line which wraps cannot pass for two.
function lines(value) {
    return make("ol.lines.text", value.split("\n").map(line => {
        const indent = /^\t*/.exec(line)[0];
        return make("li", indent, text(line.slice(indent.length)));
    }));
}

// A box for each word.
function words(list) {
    return make("ul.words", list.map(word =>
        /\n./s.test(word) ? make("li.script", lines(word)) : make("li", word ? text(word) : make("i.quiet", "empty"))));
}

// Leaves alone what has not changed, so that focus and selection outlast a poll.
function patch(parent, children) {
    children.forEach((child, i) => {
        const old = parent.childNodes[i];
        if (!old)
            parent.append(child);
        else if (old.cloneNode().isEqualNode(child.cloneNode()))
            patch(old, [...child.childNodes]);
        else
            old.replaceWith(child);
    });
    while (parent.childNodes.length > children.length)
        parent.lastChild.remove();
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const short = number => String(Number(number.toFixed(number < 10 ? 1 : 0)));
const owner = about => about.agent || (about.namespace ? `namespace:${about.namespace}` : "");

function size(bytes) {
    const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
    return short(bytes / 1024 ** power) + ["B", "Ki", "Mi", "Gi", "Ti"][power];
}

function duration(ms) {
    const seconds = Math.max(0, Math.round(ms / 1000));
    const pair = (big, unit, small, next) => `${Math.floor(big)}${unit}${small ? small + next : ""}`;
    if (seconds >= 3600)
        return pair(seconds / 3600, "h", Math.floor(seconds / 60) % 60, "m");
    return seconds >= 60 ? pair(seconds / 60, "m", seconds % 60, "s") : `${seconds}s`;
}

let noticeTimer;

function complain(error) {
    $("#notice").replaceChildren(text(error.message));
    clearTimeout(noticeTimer);
    noticeTimer = setTimeout(() => $("#notice").replaceChildren(), NOTICE_MS);
}

// The manager

// The token travels in a header and never in a cookie, so a request that another site causes does not have it.
async function call(method, route, body, signal = AbortSignal.timeout(PATIENCE_MS)) {
    const headers = {Authorization: `Bearer ${token}`, ...body && {"Content-Type": "application/json"}};
    const options = {method, headers, signal, body: JSON.stringify(body), cache: "no-store"};
    const response = await fetch(`v1/${route}`, options);
    if (response.ok)
        return response;
    const {status} = response, {detail} = await response.json().catch(() => ({}));
    throw Object.assign(new Error(detail || `the manager answered ${status}`), {status});
}

const get = async route => (await call("GET", route)).json();

// Approvals
//
// A click must land on the card that it was meant for. So cards are added only at the end, keep their size when they
// are settled, and are not removed while the pointer is over them. As a finger does not hover, a card that has just
// appeared or moved also cannot be allowed for a moment.

const cards = new Map();
let isPointedAt = false;

const CHOICES = {
    run: [["Allow", {decision: "allow"}], ["Deny", {decision: "deny"}]],
    connection: [
        ["Allow once", {decision: "allow", scope: "once"}],
        ["Allow for this sandbox", {decision: "allow", scope: "sandbox"}],
        ["Deny", {decision: "deny"}],
    ],
};

// Returns a run unfolded, as its buttons come after it. Each word, line and mark costs the browser an element, and a
// million would freeze the page, so what is past MOST_PIECES is left out and flagged.
function describeRun(run) {
    const parts = [];
    let gaps = 0, room = MOST_PIECES;
    const add = (title, ...body) => parts.push(make("h3", title), ...body);
    const unseen = what => {
        gaps++;
        parts.push(make("p.unseen", `Not shown: ${what}`));
    };
    const clip = value => {
        for (const {index} of value.matchAll(new RegExp(INVISIBLE, "gu"))) {
            if (--room < 0)
                return value.slice(0, index);
        }
        return value;
    };
    const fits = value => --room >= 0 && clip(value) === value;
    const list = (title, all) => {
        const end = all.findIndex(word => !fits(word));
        add(title, words(end < 0 ? all : all.slice(0, end)));
        if (end >= 0)
            unseen(count(all.length - end, "more word"));
    };
    const content = (title, value, omitted) => {
        const shown = clip(value), bytes = omitted + new Blob([value.slice(shown.length)]).size;
        add(title, shown && lines(shown.replace(/\n$/, "")));
        if (bytes)
            unseen(count(bytes, shown ? "more byte" : "byte"));
    };

    list(`Command, ${count(run.command.length, "word")}`, run.command);
    if (known(run.cwd))
        list("Directory", [run.cwd]);
    if (known(run.user) && (run.user !== "agent" || run.sudo))
        list(run.sudo ? "User, who may become root" : "User", [run.user]);
    if (known(run.workdir) && run.workdir !== "/workspace")
        list("Working directory", [run.workdir]);
    if (run.env.length)
        list("Environment", run.env);
    let filesOmitted = run.files_omitted || 0;
    // The smallest first, so that data does not crowd out code.
    const stdin = run.stdin || run.stdin_omitted ? [{text: run.stdin, omitted: run.stdin_omitted}] : [];
    for (const file of [...stdin, ...run.files || []].sort((a, b) => (a.text || "").length - (b.text || "").length)) {
        if (!known(file.path))
            content("Standard input", file.text, file.omitted);
        else if (!fits(file.path + (file.link || "")))
            filesOmitted++;
        else if (known(file.link))
            content(["Link ", text(file.path), " to ", text(file.link)], "", file.omitted);
        else
            content(["File ", text(file.path), `, ${count(file.size, "byte")}`], file.text, file.omitted);
    }
    if (filesOmitted)
        unseen(count(filesOmitted, "more file"));
    if (run.mounts.length)
        list("Mounts", run.mounts);
    if (known(run.image))
        add("Image", words([run.image]));
    if (known(run.snapshot))
        add("Snapshot", words([run.snapshot]));
    if (!run.files)
        unseen("what the image and the mounts hold, and standard input");
    else if (known(run.image) || known(run.snapshot))
        unseen("what the root and the mounts hold");
    else if (run.mounts.length)
        unseen("what the mounts hold");
    if (run.root_changed)
        unseen("how the root has been changed since the sandbox started");
    if (gaps)
        parts.push(make("p.unseen", `You have not seen all of this run: ${count(gaps, "part")} left out above.`));
    return parts;
}

function hold(card) {
    const disable = value => card.element.querySelectorAll(".primary").forEach(button => button.disabled = value);
    disable(true);
    clearTimeout(card.timer);
    card.timer = setTimeout(disable, HOLD_MS, false);
}

function settle(card, outcome, tone = "") {
    card.settledAt = Date.now();
    card.element.classList.add("settled");
    card.clock.textContent = "";
    patch(card.outcome, [make(`span.outcome.${tone}`, outcome)]);
}

async function decide(card, choice) {
    try {
        await call("POST", `approvals/${encodeURIComponent(card.id)}`, choice);
        settle(card, ...choice.decision === "allow" ? ["Allowed", "good"] : ["Denied", "bad"]);
    } catch (error) {
        if (![404, 409].includes(error.status))
            complain(error);
        else if (!card.settledAt)
            settle(card, "Too late: it was no longer waiting", "warn");
    }
}

function addCard(approval) {
    const {id, kind} = approval, isRun = kind === "run";
    const card = {id, expires: Date.parse(approval.expires_at), clock: make("span.quiet"), outcome: make("div")};
    const buttons = CHOICES[kind].map(([label, choice]) => {
        const button = make(choice.decision === "allow" ? "button.primary" : "button.bad", label);
        button.onclick = () => decide(card, choice);
        return button;
    });
    card.outcome.role = "status";
    card.element = make("article.card.panel",
        make("div.title", make("b", isRun ? "Start a run?" : "Open a connection?"), card.clock),
        make("p.quiet", text(owner(approval)), " under ", text(approval.policy), " in ", text(approval.sandbox)),
        isRun ? describeRun(approval) : [make("h3", "To"), words([approval.target])],
        make("footer", card.outcome, make("div.choices", buttons)));
    cards.set(id, card);
    hold(card);
    $("#approvals").append(card.element);
}

function sweepCards() {
    const isOld = card => Date.now() - card.settledAt > LINGER_MS;
    if (isPointedAt && [...cards.values()].filter(isOld).length < MOST_SETTLED)
        return;
    const top = card => card.element.getBoundingClientRect().top;
    const before = new Map([...cards.values()].map(card => [card, top(card)]));
    for (const card of [...cards.values()].filter(isOld)) {
        card.element.remove();
        cards.delete(card.id);
    }
    [...cards.values()].filter(card => top(card) !== before.get(card)).forEach(hold);
}

async function showApprovals(ids) {
    $("#pending").textContent = ids.length || "";
    document.title = ids.length ? `(${ids.length}) lazaret` : "lazaret";
    for (const id of ids.filter(id => !cards.has(id))) {
        await get(`approvals/${encodeURIComponent(id)}`).then(addCard, error => {
            if (error.status !== 404)
                complain(error);
        });
    }
    for (const card of [...cards.values()].filter(card => !card.settledAt)) {
        if (ids.includes(card.id))
            card.clock.textContent = `${duration(card.expires - Date.now())} left`;
        else
            settle(card, "No longer waiting");
    }
    sweepCards();
}

// The node

function showCounter(name, overview) {
    const values = overview.history.map(minute => minute[name]), peak = Math.max(...values);
    const bars = values.map((value, x) => value ? `M${x} 20h.8v${-Math.max(1, 20 * value / peak)}h-.8z` : "");
    $(`#${name} strong`).textContent = overview[name].toLocaleString("en");
    $(`#${name} path`).setAttribute("d", bars.join(""));
    $(`#${name} .scale`).textContent = peak ? `last hour, up to ${peak} a minute` : "none in the last hour";
}

function breakerRow({agent, state, failures, cause, retry_after: retry}) {
    const tone = {open: "bad", half_open: "warn"}[state] || "", reset = make("button", "Reset");
    const why = make("span.quiet", count(failures, "failure"), cause && [", last ", text(cause)],
        state === "open" && known(retry) && `, retry in ${duration(retry * 1000)}`);
    reset.value = agent;
    return make("li", make(`span.tag.${tone}`, state.replace("_", " ")), text(agent), why, reset);
}

function usage(name, used, limit, format) {
    const share = known(used) && limit ? used / limit : 0;
    const meter = make(`meter.${share >= 0.9 ? "bad" : share >= 0.7 ? "warn" : ""}`);
    meter.value = share;
    meter.ariaLabel = name;
    const amount = make("span", known(used) ? format(used) : "\u2013", limit && ` / ${format(limit)}`);
    return make("div.usage", make("span.quiet", name), amount, meter);
}

function sandboxRow(box, millicpus) {
    const elapsed = box.running && box.started_at ? Date.now() - Date.parse(box.started_at) : null;
    return make("li",
        make("div",
            make("div", text(box.id), !box.running && make("span.tag", "idle"),
                box.escape_attempts && make("span.tag.bad", count(box.escape_attempts, "escape attempt"))),
            make("div.quiet", owner(box) && [text(owner(box)), " under "], text(box.policy))),
        usage("memory", box.memory_bytes, box.memory_limit, size),
        usage("CPUs", millicpus, box.millicpus, value => String(Math.round(value / 10) / 100)),
        usage("processes", box.pids, box.pids_limit, String),
        usage("time", elapsed, box.timeout_ms, duration));
}

let lastCpu = {time: 0, ms: new Map()};

function showSandboxes(boxes) {
    const time = performance.now();
    const millicpus = ({id, cpu_ms: ms}) => known(ms) && known(lastCpu.ms.get(id))
        ? 1000 * Math.max(0, ms - lastCpu.ms.get(id)) / (time - lastCpu.time) : null;
    patch($("#sandboxes"), boxes.map(box => sandboxRow(box, millicpus(box))));
    $("#live").textContent = boxes.length || "";
    lastCpu = {time, ms: new Map(boxes.map(box => [box.id, box.cpu_ms]))};
}

function showState(state, tone) {
    $("#state").textContent = state;
    $("#state").className = `tag ${tone}`;
    $("#console").classList.toggle("stale", tone === "bad");
}

async function poll() {
    for (;; await sleep(POLL_MS)) {
        try {
            const overview = await get("overview");
            showState(...overview.ready ? ["ready", "good"] : ["not ready", "warn"]);
            patch($("#user"), [text(overview.user)]);
            $("#observer").ariaChecked = overview.observer;
            showCounter("escape_attempts", overview);
            showCounter("limit_violations", overview);
            patch($("#breakers"), overview.breakers.map(breakerRow));
            showSandboxes(overview.sandboxes);
            await showApprovals(overview.approvals);
        } catch (error) {
            if (error.status === 401)
                return signOut();
            showState("unreachable", "bad");
            complain(error);
        }
    }
}

// Events

const TONES = {escape: "bad", escape_seen: "bad", breaker: "bad", denied: "warn", denied_call: "warn", limit: "warn",
    asked: "warn", dropped: "warn"};

function eventRow(event) {
    const {reason, exit_code: status, signal} = event.verdict || {};
    const facts = [reason, known(status) && `status ${status}`, signal && `signal ${signal}`, event.decision,
        event.state, event.cause, event.kind, event.syscall !== event.kind && event.syscall, event.target,
        event.pid && `pid ${event.pid}`, event.count > 1 && `\u00d7${event.count}`, event.by && `by ${event.by}`];
    const time = new Date(event.time || Date.now()).toLocaleTimeString("en-GB");
    return make("li", make("span.quiet", time),
        make(`span.tag.${TONES[event.event] || ""}`, event.event.replace("_", " ")),
        make("span.quiet", text((event.id || "").slice(0, 8))), make("span.who", text(owner(event))),
        text(facts.filter(Boolean).join(", ")));
}

// Not an EventSource, which cannot send the token.
async function readEvents() {
    const reader = (await call("GET", "events", undefined, null)).body.pipeThrough(new TextDecoderStream()).getReader();
    const list = $("#events");
    list.replaceChildren(); // each stream starts with the latest events
    try {
        for (let piece, rest = ""; !(piece = await reader.read()).done;) {
            const rows = (rest + piece.value).split("\n");
            rest = rows.pop();
            for (const row of rows.filter(row => row.startsWith("data:")).slice(-MOST_EVENTS))
                list.prepend(eventRow(JSON.parse(row.slice("data:".length))));
            while (list.childElementCount > MOST_EVENTS)
                list.lastChild.remove();
        }
    } finally {
        await reader.cancel();
    }
}

async function follow() {
    for (;; await sleep(POLL_MS))
        await readEvents().catch(complain);
}

// Signing in

function start() {
    $("#sign-in").hidden = true;
    $("#console").hidden = false;
    $("#notice").replaceChildren();
    poll();
    follow();
}

function signOut() {
    sessionStorage.removeItem("token");
    location.reload();
}

$("#sign-in").onsubmit = event => {
    event.preventDefault();
    token = $("#token").value.trim();
    $("#sign-in").reset();
    get("overview").then(() => {
        sessionStorage.setItem("token", token);
        start();
    }, complain);
};
$("#sign-out").onclick = signOut;
$("#approvals").onpointerenter = () => isPointedAt = true;
$("#approvals").onpointerleave = () => isPointedAt = false;
$("#observer").onclick = ({target}) => call("PUT", "observer", {on: target.ariaChecked !== "true"}).catch(complain);
$("#breakers").onclick = ({target}) => {
    if (target.matches("button"))
        call("DELETE", `breakers/${encodeURIComponent(target.value)}`).catch(complain);
};

if (token) {
    start();
} else {
    $("#sign-in").hidden = false;
    $("#token").focus();
}
