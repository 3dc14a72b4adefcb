"use strict";

document.addEventListener("DOMContentLoaded", () => {
    const byId = (id) => document.getElementById(id);
    let condition = null;

    function onEnter(input, run) {
        input?.addEventListener("keydown", (event) => {
            if (event.key !== "Enter") return;
            // Enter would otherwise save the draft.
            event.preventDefault();
            run();
        });
    }

    async function tryOnPolicy() {
        const button = byId("try");
        const response = await fetch(button.dataset.url, { method: "POST", body: new FormData(button.form) }).catch(() => null);
        if (response?.ok && !response.redirected) byId("trial").innerHTML = await response.text();
        else byId("trial").textContent = button.dataset.failed;
    }

    function findFacts() {
        const wanted = byId("find-fact").value.trim().toLowerCase();
        for (const group of document.querySelectorAll(".rules-facts details")) {
            const facts = [...group.querySelectorAll("li")];
            for (const fact of facts) fact.hidden = !fact.textContent.toLowerCase().includes(wanted);
            group.hidden = facts.every((fact) => fact.hidden);
            group.open = wanted !== "";
        }
    }

    byId("try")?.addEventListener("click", tryOnPolicy);
    onEnter(byId("try-policy"), tryOnPolicy);
    // Caught on the way down, so that typing in these two does not count as an unsaved change.
    document.addEventListener("input", (event) => {
        if (event.target.matches("#try-policy, #find-fact")) event.stopPropagation();
        if (event.target.matches("#find-fact")) findFacts();
    }, true);
    onEnter(byId("find-fact"), findFacts);

    byId("add-rule")?.addEventListener("click", () => {
        const total = byId("id_rules-TOTAL_FORMS");
        byId("rules").insertAdjacentHTML("beforeend", byId("new-rule").innerHTML.replaceAll("__prefix__", total.value));
        byId(`id_rules-${total.value}-code`).focus();
        total.value = Number(total.value) + 1;
    });

    byId("rules")?.addEventListener("focusin", (event) => {
        condition = event.target.closest(".rules-row").querySelector("textarea");
    });
    for (const button of document.querySelectorAll("[data-fact]")) {
        button.addEventListener("click", () => {
            condition?.setRangeText(button.dataset.fact, condition.selectionStart, condition.selectionEnd, "end");
            condition?.dispatchEvent(new Event("input", { bubbles: true }));
            condition?.focus();
        });
    }
});
