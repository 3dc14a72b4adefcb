// Keeps unsaved input on a change form. A link marked data-save-first saves the form, and the server redirects to it.
{
    const form = document.querySelector("form.warn-unsaved-form");
    const isBound = Boolean(document.currentScript.dataset.bound);
    const conflict = document.getElementById("edit-conflict");
    let isDirty = isBound;

    form?.addEventListener("input", () => { isDirty = true; });

    // A form that was returned with errors is unsaved too. Unfold warns before unload only after an input event.
    addEventListener("load", () => {
        if (isBound) form?.elements.base_revision?.dispatchEvent(new Event("input"));
        conflict?.focus(); // On a policy it is below the overview, and may be off the screen.
    });

    document.addEventListener("click", (event) => {
        const link = event.target.closest("a[data-save-first]");
        if (!link || !form || !isDirty) return;
        event.preventDefault();
        // Only an explicit save may replace the other user's change.
        if (conflict) return void open(link.href);
        const button = Object.assign(document.createElement("button"), { name: "_next", value: link.pathname, hidden: true });
        form.append(button);
        form.requestSubmit(button);
        button.remove();
    });
}
