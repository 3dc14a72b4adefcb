// Shows only the fields of the chosen outcome. Hidden ones are disabled, so that nothing unseen is sent.
const form = document.querySelector(".decide");

function showChosen() {
    for (const part of form.querySelectorAll("[data-for]")) {
        part.hidden = !part.dataset.for.split(" ").includes(form.elements.outcome.value);
    }
    for (const field of form.querySelectorAll("input:not([type=hidden]), select, textarea")) {
        field.disabled = field.closest("[hidden]") !== null;
    }
}

form.addEventListener("change", showChosen);
showChosen();

form.querySelector("#add-condition").addEventListener("click", () => {
    const rows = form.querySelector("#conditions");
    const count = form.elements["conditions-TOTAL_FORMS"];
    rows.insertAdjacentHTML("beforeend", form.querySelector("#condition").innerHTML.replaceAll("__prefix__", count.value++));
    rows.lastElementChild.querySelector("textarea").focus();
});
