"use strict";

// Updates the progress in place, so that a reader is interrupted only once: when the result is there.
setInterval(async () => {
    const response = await fetch(location.href).catch(() => null);
    if (!response?.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const progress = page.getElementById("backtest-running");
    if (progress) document.getElementById("backtest-running").textContent = progress.textContent;
    else location.reload();
}, 2000);
