let state, picked = new Set(), busy = false, typedRank = null;
const hint = make("p", {id: "hint"}), odds = make("table", {id: "odds"});
const panel = make("details", {id: "advice", open: localStorage.advice !== "shut"},
  make("summary", {}, "In your seat"), hint, odds);
panel.ontoggle = () => { localStorage.advice = panel.open ? "open" : "shut"; advise(); };
$("extra").append(panel, make("p", {className: "keys"},
  "Keys: ← → move, Space picks or plays, Enter confirms. Or type a card: a s, t h, 7 c."));

async function request(path, body) {
  const init = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  try {
    return await (await fetch(path, init)).json();
  } catch {
    return {error: "The game has stopped. Go on with: piquet play --web --resume"};
  }
}

async function send(path, move) {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  const answer = await request(path, move && {turn: state.turn, ...move});
  $("error").textContent = withSuits(answer.error || "");
  if (answer.scene && answer.turn !== state?.turn) {
    state = answer;
    picked = new Set();
    draw();
    advise();
  }
  busy = false;
  document.body.ariaBusy = "false";
}

async function advise() {
  hint.textContent = "";
  odds.replaceChildren();
  if (!panel.open || !state?.asked) return;
  const advice = await request("/advice");
  if (advice.turn !== state.turn) return;
  hint.textContent = `${advice.agent} would choose: ${withSuits(advice.move)}.`;
  if (!advice.odds) return;
  const ranks = [7, 6, 5, 4, 3, 2, 1, 0];
  odds.replaceChildren(make("caption", {}, "Odds that your opponent holds it, %"), row("th", ["", ...ranks.map(rank => RANKS[rank])]));
  for (const suit of [3, 2, 0, 1]) {
    const chances = ranks.map(rank => advice.odds[suit * 8 + rank]);
    const line = row("td", [SUITS[suit], ...chances.map(chance => chance === null ? "·" : Math.round(100 * chance))]);
    chances.forEach((chance, at) => line.children[at + 1].style.background = `rgb(179 32 44 / ${0.8 * chance})`);
    odds.append(line);
  }
}

function touch(card) {
  if (state.asked !== "discard") return send("/move", {action: card});
  if (!picked.delete(card)) picked.add(card);
  draw();
  document.querySelector(`#own button[data-card="${card}"]`).focus({preventScroll: true});
}

// The second click of a double click would land on whatever comes next.
const once = act => event => { if (event.detail < 2) act(); };

function controls() {
  if (!state.asked) return [make("button", {id: "again", onclick: once(() => send("/new", {}))}, "New game")];
  if (state.asked !== "discard") {
    return state.calls.map(([action, name]) =>
      make("button", {onclick: once(() => send("/move", {action}))}, name[0].toUpperCase() + name.slice(1)));
  }
  const [fewest, most] = state.discards, disabled = picked.size < fewest || picked.size > most;
  const words = disabled ? `Pick ${fewest} to ${most} cards` : picked.size ? `Put out ${picked.size}` : "Keep all";
  return [make("button", {id: "confirm", disabled, onclick: once(() => send("/move", {discard: [...picked]}))}, words)];
}

function draw() {
  const hand = (state.scene.places[0]?.cards || []).map(card => {
    const face = cardFace(card, "button");
    face.onclick = state.asked === "discard" ? () => touch(card) : once(() => touch(card));
    face.classList.toggle("barred", state.cards.length > 0 && !state.cards.includes(card));
    if (state.asked === "discard") face.ariaPressed = picked.has(card);
    return face;
  });
  drawScene(state.scene, state.lines, hand);
  if (!state.asked) $("status").textContent = state.lines.at(-1);
  $("controls").replaceChildren(...controls());
}

addEventListener("keydown", event => {
  if (!state || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toUpperCase(), step = {ARROWLEFT: -1, ARROWRIGHT: 1}[key];
  const stops = [...document.querySelectorAll(
    state.cards.length || state.asked === "discard" ? "#own button:not(.barred)" : "#controls button")];
  const at = stops.indexOf(document.activeElement);
  if (event.repeat && !step) {
    event.preventDefault();
  } else if (step) {
    stops.at(at < 0 ? Math.min(step, 0) : (at + step) % stops.length)?.focus();
  } else if (key === "ENTER" && (state.asked === "discard" || at < 0) && !panel.contains(event.target)) {
    event.preventDefault();
    document.querySelector("#controls button")?.click();
  } else if (typedRank !== null && key.length === 1 && "CDHS".includes(key)) {
    const card = "CDHS".indexOf(key) * 8 + typedRank;
    if (state.scene.places[0]?.cards.includes(card)) touch(card);
    else $("error").textContent = `You do not hold ${cardName(card)}.`;
  }
  const rank = "789TJQKA".indexOf("10".includes(key) ? "T" : key);
  if (key !== "SHIFT") typedRank = key.length === 1 && rank >= 0 ? rank : null;
});
send("/state");
