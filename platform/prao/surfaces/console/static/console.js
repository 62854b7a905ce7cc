// Panels, keys and error messages. All else is the server's, by way of htmx.

const on = (type, handle) => document.addEventListener(type, handle);
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const CONTROLS = "textarea, select, input:not([type=hidden])";

function isChanged(control) {
  if (!control.matches("select")) return control.value !== control.defaultValue;
  return control.selectedIndex !== Math.max(0, [...control.options].findIndex((each) => each.defaultSelected));
}

// The plain Approve would pass over what is typed in a panel, so it waits until that is sent or discarded.
function guardApproval() {
  const open = one("[data-opens][aria-expanded=true]");
  const edited = all(`#edit :is(${CONTROLS})`).some(isChanged);
  for (const button of all(".answer > .actions .primary")) button.disabled = edited || Boolean(open);
  if (one("#unsent")) one("#unsent").hidden = !edited || open?.dataset.opens === "edit";
}

function toggle(opener) {
  const opening = opener.ariaExpanded !== "true";
  for (const each of all("[data-opens]")) {
    const open = opening && each === opener;
    each.ariaExpanded = String(open);
    document.getElementById(each.dataset.opens).hidden = !open;
  }
  guardApproval();
  const panel = document.getElementById(opener.dataset.opens);
  (opening ? panel.querySelector(`${CONTROLS}, button`) : opener).focus();
}

function move(by) {
  const links = all("[data-row]");
  const here = links.findIndex((link) => (one("#queue") ? link.hasAttribute("aria-current") : link === document.activeElement));
  const next = links[here < 0 ? 0 : here + by];
  if (one("#queue")) (next ?? one(`#queue [rel=${by > 0 ? "next" : "prev"}]`))?.click();
  else next?.focus();
}

on("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.opens) toggle(button);
  else if (button?.matches("[data-discards]")) {
    one("#edit form").reset();
    one("#review").replaceChildren();
    guardApproval();
  }
  // The second half of a double click could land on the next escalation.
  else if (button?.type === "submit" && event.detail > 1) event.preventDefault();
});

on("input", (event) => {
  if (!event.target.closest("#edit")) return;
  // A review is of what was typed before, whether it is here already or still on its way.
  htmx.trigger("#edit > form", "htmx:abort");
  one("#review").replaceChildren();
  guardApproval();
});

// Ticks outlast the move from one escalation to the next, each of which is a page of its own.
const ticksName = `ticks ${one("[data-view]")?.dataset.view}`;

function countTicks() {
  const ticked = all("[name=ticked]:checked");
  if (one("#ticked")) one("#ticked").textContent = ticked.length ? `${ticked.length} ticked` : "";
  return ticked.map((each) => each.id);
}

for (const id of JSON.parse(sessionStorage.getItem(ticksName) ?? "[]")) {
  if (document.getElementById(id)) document.getElementById(id).checked = true;
}
countTicks();

on("htmx:afterSettle", () => {
  if (one("[data-bulk-done]")) sessionStorage.removeItem(ticksName);
  countTicks();
});

on("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.submit();
  if (target.name === "ticked") sessionStorage.setItem(ticksName, JSON.stringify(countTicks()));
});

on("keydown", (event) => {
  const typing = event.target.matches(`:is(${CONTROLS}):not([type=checkbox])`);
  if (event.key === "Escape") {
    const opener = one("[data-opens][aria-expanded=true]");
    return opener ? toggle(opener) : event.target.blur();
  }
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (typing && event.key === "Enter") {
      event.preventDefault();
      event.target.form.querySelector("button")?.click();
    }
    return;
  }
  if (typing) return;
  const key = event.key.toLowerCase();
  const section = event.shiftKey && all("[data-go]").find((each) => each.dataset.go === key);
  if (section) return section.click();
  if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
  if (key === "x") {
    const row = one("[data-row]:focus") ?? one("[data-row][aria-current]");
    return row?.parentElement.querySelector("[type=checkbox]")?.click();
  }
  // Where several controls share a key, each press goes on to the next.
  const controls = all("[data-key]").filter((each) => each.dataset.key === key && !each.disabled && each.checkVisibility());
  const control = controls[(controls.indexOf(document.activeElement) + 1) % controls.length];
  if (!control) return;
  event.preventDefault();
  // A key never changes anything by itself: it picks the button, and Enter presses it.
  if (control.matches("a, summary, [data-opens]")) control.click();
  if (!control.dataset.opens) control.focus();
});

function showErrors(form, byField) {
  for (const old of all(".field-error", form)) old.remove();
  for (const control of all("[aria-invalid]", form)) control.removeAttribute("aria-invalid");
  const elsewhere = [];
  for (const [name, words] of Object.entries(byField)) {
    const control = all(CONTROLS, form).find((each) => each.name === name);
    if (control) {
      control.ariaInvalid = "true";
      control.after(Object.assign(document.createElement("small"), { className: "field-error", textContent: words }));
    } else elsewhere.push(words);
  }
  form.querySelector(".problem").textContent = elsewhere.join(" ");
  form.querySelector("[aria-invalid]")?.focus();
}

on("htmx:configRequest", ({ detail }) => {
  // With Redis hung, the server is silent for a minute. The page should say so sooner.
  detail.timeout = isPoll(detail.elt) ? 8_000 : detail.elt.matches("[enctype], #bulk, .slow") ? 0 : 60_000;
  // If the reply is lost, a reload must show this escalation again, and not the next in line.
  const answering = detail.verb === "post" && detail.elt.closest("[data-address]");
  if (answering) history.replaceState(null, "", answering.dataset.address);
});

const isPoll = (element) => (element.getAttribute("hx-trigger") ?? "").includes("every");
const stalled = new Set();

on("htmx:afterRequest", ({ detail: { xhr, successful, target, requestConfig } }) => {
  const source = requestConfig.elt;
  if (isPoll(source)) {
    if (successful) stalled.delete(source);
    else stalled.add(source);
    one("#offline").hidden = ![...stalled].some((each) => each.isConnected);
  } else if (source.matches("form")) {
    const reviewing = source.matches("#edit > form");
    const lost = reviewing ? "Nothing was sent. Review the changes again." : "prao did not answer. Reload the page to see whether this went through.";
    const byField = xhr.getResponseHeader("Content-Type") === "application/json";
    showErrors(source, successful ? {} : byField ? JSON.parse(xhr.responseText) : { "": xhr.responseText || lost });
  } else if (!successful && target.matches(".inset")) {
    target.textContent = xhr.responseText || "prao did not answer. Reload the page.";
  }
});

// Once an escalation has closed, nothing can be sent. What was typed stays, so that it can be copied.
on("htmx:oobAfterSwap", () => {
  const answer = one("#outcome [data-closed]") && one("#answer");
  if (!answer) return;
  for (const each of all(".actions, button, #unsent, #review, form > p", answer)) each.remove();
  for (const form of all("form", answer)) {
    const part = form.closest(".panel") ?? form;
    if (all(CONTROLS, form).some(isChanged)) part.hidden = false;
    else part.remove();
    form.replaceWith(...form.children);
  }
  for (const control of all(CONTROLS, answer)) control.readOnly = true;
});

// A tab that nobody looks at need not ask for news.
on("htmx:beforeRequest", (event) => {
  if (document.hidden && isPoll(event.detail.elt)) event.preventDefault();
});

// The list keeps its place from one escalation to the next.
const list = one(".scroller");
if (list) {
  const name = `place ${list.dataset.view}`;
  const scrolling = list.scrollHeight > list.clientHeight ? list : document.scrollingElement;
  if (list.checkVisibility()) {
    scrolling.scrollTop = sessionStorage.getItem(name) ?? 0;
    const row = scrolling === list && one("[data-row][aria-current]")?.getBoundingClientRect();
    const box = list.getBoundingClientRect();
    if (row) list.scrollTop += Math.min(0, row.top - box.top - 36) + Math.max(0, row.bottom - box.bottom);
    // On a phone the list is the page, and the receipt at its top would be out of sight.
    if (one("#receipt") && !one(".escalation")?.checkVisibility() && scrolling.scrollTop > 0) {
      one("#receipt").classList.add("floating");
      on("click", () => one("#receipt").classList.remove("floating"));
    }
    addEventListener("pagehide", () => sessionStorage.setItem(name, scrolling.scrollTop));
  }
}

addEventListener("pageshow", guardApproval);

// As `ago` in wording.py, so that ages stay true on a page that is left open.
setInterval(() => {
  for (const time of all("time")) {
    const age = Math.max(0, (Date.now() - Date.parse(time.dateTime)) / 1000);
    const [unit, size] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => age >= size) ?? ["s", 1];
    time.textContent = `${Math.floor(age / size)}${unit} ago`;
  }
}, 10_000);
