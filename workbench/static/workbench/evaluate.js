// Shows each step as the server finishes it. Without this script the form is simply posted.
const form = document.querySelector("#evaluate");
const button = form.querySelector("button");
const refusal = form.querySelector("#refusal");
const steps = [...document.querySelectorAll("[data-step]")];
const EVENTS = "application/x-ndjson";

async function* events(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part; !(part = await reader.read()).done; ) {
        const lines = (rest + part.value).split("\n");
        rest = lines.pop();
        yield* lines.map((line) => JSON.parse(line));
    }
}

function show(trace) {
    const row = steps.find((each) => each.dataset.step === trace.step);
    const badge = Object.assign(document.createElement("span"), { className: `desk-badge desk-${trace.tone}`, textContent: trace.words });
    row.lastElementChild.replaceChildren(`${trace.durationMs} ms `, badge);
    row.removeAttribute("aria-current");
    row.nextElementSibling?.setAttribute("aria-current", "step");
}

async function evaluate() {
    const response = await fetch(form.action, { method: "POST", body: new FormData(form), headers: { Accept: EVENTS } });
    // Anything else is a page, such as the form with its errors or the login, and nothing was evaluated.
    if (response.headers.get("Content-Type") !== EVENTS) return form.submit();
    for await (const event of events(response)) {
        if (event.url) return location.assign(event.url);
        if (event.error) return stop(event.error);
        show(event);
    }
    stop(form.dataset.lost);
}

function stop(message = "") {
    Object.assign(refusal, { textContent: message, hidden: !message });
    steps.forEach((row) => row.removeAttribute("aria-current"));
    button.disabled = false;
}

form.addEventListener("submit", (event) => {
    event.preventDefault();
    button.disabled = refusal.hidden = true;
    steps.forEach((row) => row.lastElementChild.replaceChildren());
    steps[0].setAttribute("aria-current", "step");
    evaluate().catch(() => stop(form.dataset.lost));
});
addEventListener("pageshow", () => stop());
