// Unfold leaves some controls without a name or a place in the tab order. This gives them both.
const { dataset: names } = document.currentScript;
const each = (selector, change) => document.querySelectorAll(selector).forEach(change);

each("#main", (page) => page.setAttribute("role", "main"));
each("#searchbar-submit, #searchbar", (control) => control.setAttribute("aria-label", names.search));
each("select[name=action]", (control) => control.setAttribute("aria-label", names.action));
each("a.addlink", (link) => link.setAttribute("aria-label", link.title));
each("#nav-sidebar-inner > :first-child > span", (icon) => icon.setAttribute("aria-label", names.close));
each("#nav-sidebar-apps a.active", (link) => link.setAttribute("aria-current", "page"));
each(":is(#nav-sidebar-apps, button[aria-label]) .material-symbols-outlined", (icon) => icon.setAttribute("aria-hidden", "true"));
// Select2 draws its boxes once the page has loaded.
addEventListener("load", () => each(".select2-search__field", (box) => {
    box.setAttribute("aria-label", box.closest(".select2").previousElementSibling.labels[0]?.textContent.trim() || names.search);
}));

each(":is(a:not([href]), span)[x-on\\:click]", (control) => {
    control.tabIndex = 0;
    control.setAttribute("role", "button");
    control.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        control.click();
    });
});

// Unfold listens on the window for single-key shortcuts. Typing "c" to pick a select's option would leave the form.
document.addEventListener("keydown", (event) => event.key?.length === 1 && event.stopPropagation());
