// Panels, keys and error messages. All else is the server's, by way of htmx.

const on = (type, handle) => document.addEventListener(type, handle);

function toggle(opener) {
  const opening = opener.ariaExpanded !== "true";
  for (const each of document.querySelectorAll("[data-opens]")) {
    const open = opening && each === opener;
    each.ariaExpanded = String(open);
    document.getElementById(each.dataset.opens).hidden = !open;
  }
  // While a panel is open, the plain Approve would pass over what is typed in it.
  for (const button of document.querySelectorAll(".answer > .actions .primary")) button.disabled = opening;
  const panel = document.getElementById(opener.dataset.opens);
  (opening ? panel.querySelector("textarea, select, input:not([type=hidden]), button") : opener).focus();
}

function move(by) {
  const links = [...document.querySelectorAll("#queue a")];
  const here = links.findIndex((link) => link.hasAttribute("aria-current"));
  links[here < 0 ? 0 : here + by]?.click();
}

on("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.opens) toggle(button);
  // The second half of a double click could land on the next escalation.
  else if (button && event.detail > 1) event.preventDefault();
});

on("change", (event) => event.target.matches("[data-submits]") && event.target.form.submit());

on("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (event.key === "Escape") {
    const opener = document.querySelector("[data-opens][aria-expanded=true]");
    return opener ? toggle(opener) : event.target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (typing && event.key === "Enter") event.target.form.querySelector("button").click();
    return;
  }
  if (typing) return;
  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  // A key never answers by itself: it picks the button, and Enter presses it.
  if (control.dataset.opens) toggle(control);
  else control.focus();
});

on("htmx:afterRequest", ({ detail: { elt, xhr, successful } }) => {
  if (!elt.matches("form")) {
    document.getElementById("offline").hidden = successful;
  } else if (!successful) {
    const lost = "prao did not answer. Reload the page to see whether this went through.";
    elt.querySelector(".problem").textContent = xhr.responseText || lost;
  }
});

// A tab that nobody looks at need not ask for news.
on("htmx:beforeRequest", (event) => {
  if (document.hidden && event.detail.requestConfig.verb === "get") event.preventDefault();
});

// As `ago` in wording.py, so that ages stay true on a page that is left open.
setInterval(() => {
  for (const time of document.querySelectorAll("time")) {
    const age = Math.max(0, (Date.now() - Date.parse(time.dateTime)) / 1000);
    const [unit, size] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => age >= size) ?? ["s", 1];
    time.textContent = `${Math.floor(age / size)}${unit} ago`;
  }
}, 10_000);
