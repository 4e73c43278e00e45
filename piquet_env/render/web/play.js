const TRICK_SHOWN = 1100, TOO_SOON = 500;  // milliseconds
const NARROW = matchMedia("(max-width: 760px) and (min-height: 481px)"), FINGER = matchMedia("(pointer: coarse)");
let state, picked = new Set(), raised = null, busy = false, tooSoon = null, typedRank = null, goOn = null;
const hint = make("p", {id: "hint"}), odds = make("table", {id: "odds"}), assumed = make("p", {id: "assumed", className: "note"});
const panel = make("details", {id: "advice", open: localStorage.advice !== "shut"},
  make("summary", {}, "In your seat"), hint, odds, assumed);
panel.ontoggle = () => { localStorage.advice = panel.open ? "open" : "shut"; advise(); };
$("extra").append(make("p", {className: "keys"},
  "Keys: ← → move, Space picks or plays, Enter confirms. Or type a card: a s, t h, 7 c."));
// Where the side panel goes below the table, the advice stays with the hand.
NARROW.onchange = () => NARROW.matches ? $("own").after(panel) : $("extra").prepend(panel);
NARROW.onchange();

const stopped = () => state && !state.over ? `The game has stopped. Go on with: ${state.resume}` : "The game has stopped.";
// What worker.js shows if the page is reloaded when the server has gone.
const keepWayBack = () => window.caches?.open("piquet").then(cache => cache.put("/stopped", new Response(stopped())));
navigator.serviceWorker?.register("/worker.js");

async function request(path, body) {
  const init = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  try {
    return await (await fetch(path, init)).json();
  } catch {
    return {error: stopped()};
  }
}

function setBusy(now) {
  busy = now;
  document.body.ariaBusy = String(busy || tooSoon !== null);
  for (const each of document.querySelectorAll("#controls button, #own button")) each.ariaDisabled = document.body.ariaBusy;
}

// A new question takes no answer until it has been on the screen, untouched, for long enough to be seen.
function holdOff() {
  clearTimeout(tooSoon);
  tooSoon = setTimeout(() => { tooSoon = null; setBusy(busy); }, TOO_SOON);
  setBusy(busy);
}

const answering = act => (...given) => {
  if (tooSoon !== null) holdOff();
  else if (!busy) act(...given);
};

async function send(path, move) {
  if (busy || goOn) return;
  setBusy(true);
  const answer = await request(path, move && {turn: state.turn, ...move});
  $("error").textContent = answer.error || answer.warning || "";
  if (answer.scene && answer.turn !== state?.turn) {
    const moments = answer.moments.filter(moment => state || moment.kind !== "trick");
    state = answer;
    picked = new Set();
    raised = null;
    keepWayBack();
    clearAdvice();
    for (const moment of moments) await show(moment, moment === moments.at(-1));
    draw();
    if (move || moments.length) holdOff();
    advise();
  }
  setBusy(false);
}

// A trick is shown for a moment, and the end of a deal until he asks to go on.
async function show({kind, scene, told}, latest) {
  if (kind === "trick" && latest && state.asked === "lead") return;  // it stays in the middle anyway
  drawScene(scene, state.lines.slice(0, told));
  $("controls").replaceChildren();
  if (kind === "trick") return new Promise(done => setTimeout(done, TRICK_SHOWN));
  await new Promise(done => {
    goOn = done;
    $("controls").append(make("button", {id: "onward", onclick: answering(done)}, latest ? "Next deal" : "Go on"));
    holdOff();
    setBusy(false);
  });
  goOn = null;
  setBusy(true);
}

function clearAdvice() {
  for (const each of [hint, odds, assumed]) each.replaceChildren();
}

async function advise() {
  clearAdvice();
  if (!panel.open || !state?.asked || goOn) return;
  const advice = await request("/advice");
  if (advice.turn !== state.turn) return;
  const sinks = state.options.some(each => each.sinks && each.name === advice.move);
  hint.replaceChildren(...explained(`${advice.agent} would choose: ${advice.move}${sinks ? ", which is to sink the call" : ""}.`));
  if (!advice.odds) return;
  const ranks = [7, 6, 5, 4, 3, 2, 1, 0];
  odds.replaceChildren(make("caption", {}, "Odds that your opponent holds it, %"), row("th", ["", ...ranks.map(rank => RANKS[rank])]));
  for (const suit of [3, 2, 0, 1]) {
    const cards = ranks.map(rank => suit * 8 + rank), line = row("td", [SUITS[suit], ...cards.map(card => advice.percents[card] ?? "·")]);
    cards.forEach((card, at) => line.children[at + 1].style.background = `rgb(179 32 44 / ${0.8 * advice.odds[card]})`);
    odds.append(line);
  }
  assumed.textContent = advice.assumes;
}

const play = answering(card => send("/move", {action: card}));

// Cards overlap on a phone, so there the first tap only raises one.
function touch(card, event) {
  if (busy || goOn) return;
  $("error").textContent = "";
  const tapped = event?.detail > 0 && (event.pointerType === "touch" || FINGER.matches || NARROW.matches);
  if (state.asked === "discard") {
    if (!picked.delete(card)) picked.add(card);
  } else if (!tapped || raised === card || !state.cards.includes(card)) {
    return play(card);
  } else if (tooSoon !== null) {
    return holdOff();
  } else {
    raised = card;
  }
  draw();
  document.querySelector(`#own button[data-card="${card}"]`).focus({preventScroll: true});
}

function mark(cards) {
  for (const face of document.querySelectorAll("#own button")) {
    face.classList.toggle("called", cards.includes(Number(face.dataset.card)));
  }
}

function callButton({action, name, cards, worth, sinks}) {
  const plain = state.options[0], detail = [cards.map(cardName).join(" "), worth].filter(Boolean).join(" · ");
  return make("button", {
    className: sinks ? "quiet" : "", onclick: answering(() => send("/move", {action})),
    onmouseenter: () => mark(cards), onfocus: () => mark(cards), onmouseleave: () => mark(plain.cards),
  }, capital(name), make("small", {}, detail));
}

function controls() {
  if (state.over) {
    const review = make("button", {id: "review", onclick: answering(() => {
      review.textContent = "Reviewing…";
      location.href = "/review";
    })}, "Review this game");
    const again = make("button", {id: "again", className: state.reviewable ? "quiet" : "", onclick: answering(() => send("/new", {}))}, "New game");
    return state.reviewable ? [review, again] : [again];
  }
  if (raised !== null) return [make("button", {id: "confirm", onclick: () => play(raised)}, `Play ${cardName(raised)}`)];
  if (state.asked !== "discard") {
    const [plain, sunk] = [false, true].map(sinks => state.options.filter(each => each.sinks === sinks).map(callButton));
    const apart = make("details", {id: "sink"}, make("summary", {}, "Or sink: call less than you hold"),
      make("p", {className: "note"}, state.sinking), make("div", {}, ...sunk));
    return sunk.length ? [...plain, apart] : plain;
  }
  const [fewest, most] = state.discards, disabled = picked.size < fewest || picked.size > most;
  const words = disabled ? `Pick ${fewest} to ${most} cards` : picked.size ? `Put out ${picked.size} and draw ${picked.size}` : "Keep all, and draw none";
  const onclick = answering(() => send("/move", {discard: [...picked]}));
  return [make("button", {id: "confirm", className: picked.size ? "" : "quiet", disabled, onclick}, words)];
}

function draw() {
  const hand = (state.scene.places[0]?.cards || []).map(card => {
    const face = cardFace(card, "button");
    face.onclick = event => touch(card, event);
    face.classList.toggle("barred", state.cards.length > 0 && !state.cards.includes(card));
    if (state.asked === "discard" || raised === card) face.ariaPressed = picked.has(card) || raised === card;
    return face;
  });
  drawScene(state.scene, state.lines, hand, state.over ? state.lines.at(-1) : state.prompt);
  $("controls").replaceChildren(...controls());
  mark(state.options[0]?.cards || []);
  setBusy(busy);
}

// A stray Enter must not start a new game, or keep a hand that he has not looked at.
function confirm() {
  if (goOn || picked.size || state.options.length) document.querySelector("#controls button")?.click();
}

addEventListener("keydown", event => {
  if (!state || event.ctrlKey || event.metaKey || event.altKey || $("how").open) return;
  const key = event.key.toUpperCase(), step = {ARROWLEFT: -1, ARROWRIGHT: 1}[key];
  const cards = !goOn && (state.cards.length || state.asked === "discard") ? "#own button:not(.barred), " : "";
  const stops = [...document.querySelectorAll(`${cards}#controls :is(button:enabled, summary)`)]
    .filter(each => each.checkVisibility()).sort((a, b) => b.matches(".card") - a.matches(".card"));
  const at = stops.indexOf(document.activeElement), onCard = event.target.matches?.(".card");
  if (event.repeat && !step) {
    event.preventDefault();
  } else if (step) {
    stops.at(at < 0 ? Math.min(step, 0) : (at + step) % stops.length)?.focus();
  } else if (key === "ENTER" && (onCard ? !state.cards.length : !event.target.closest?.("button, summary"))) {
    event.preventDefault();
    confirm();
  } else if (typedRank !== null && key.length === 1 && "CDHS".includes(key)) {
    const card = "CDHS".indexOf(key) * 8 + typedRank;
    if (state.scene.places[0]?.cards.includes(card)) touch(card);
    else $("error").textContent = `You do not hold ${cardName(card)}.`;
  }
  const rank = "789TJQKA".indexOf("10".includes(key) ? "T" : key);
  if (key !== "SHIFT") typedRank = key.length === 1 && rank >= 0 ? rank : null;
});
addEventListener("pageshow", event => { if (event.persisted) draw(); });
send("/state");
