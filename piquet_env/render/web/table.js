"use strict";
// Draws a Scene (scene.py). Text is only ever set as text.
const BACK = 32, RANKS = ["7", "8", "9", "10", "J", "Q", "K", "A"], SUITS = "♣♦♥♠";
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const TERM = new RegExp(`\\b(${Object.keys(data.terms).join("|")})\\b`, "i");
const cardName = card => RANKS[card % 8] + SUITS[card >> 3];
const withSuits = text => text.replace(/\b([789TJQKA])([CDHS])\b/g,
  (_, rank, suit) => (rank === "T" ? "10" : rank) + SUITS["CDHS".indexOf(suit)]);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function cardFace(card, tag = "span") {
  const face = make(tag, {className: "card"});
  face.style.backgroundPosition = `${card % 8 * 100 / 7}% ${(card >> 3) * 25}%`;
  face.setAttribute("aria-label", card === BACK ? "hidden card" : cardName(card));
  if (tag === "span") face.setAttribute("role", "img");
  face.dataset.card = card;
  return face;
}

const fan = (faces, more = "") => make("div", {className: `fan ${more}`}, ...faces.map(face => make("div", {}, face)));
const faces = (cards, hidden = 0) => [...cards, ...Array(hidden).fill(BACK)].map(card => cardFace(card));
const caption = text => make("figcaption", {}, ...explained(text));
const row = (tag, cells) => make("tr", {}, ...cells.map(cell => make(tag, {}, ...explained(String(cell)))));
const rows = ([headings, ...rest]) => headings ? [row("th", headings), ...rest.map(cells => row("td", cells))] : [];
const capital = text => text[0].toUpperCase() + text.slice(1);

// The text, with each term of the game marked, so that pointing at it or tapping it gives its meaning.
function explained(text) {
  return withSuits(text).split(TERM).map((part, at) => {
    if (at % 2 === 0) return part;
    const title = `${capital(part)}: ${data.terms[part.toLowerCase()]}.`;
    return make("abbr", {title}, part);
  });
}

addEventListener("click", event => {
  const term = !event.target.closest("button") && event.target.closest("abbr");
  Object.assign($("tip"), {hidden: !term, textContent: term ? term.title : ""});
});

$("how").append(
  make("form", {method: "dialog"}, make("h2", {}, "How to play"), make("button", {}, "Close")),
  ...data.how.map(([heading, text]) => make("p", {}, make("b", {}, `${heading}. `), text)),
  make("p", {}, "Point at any word with a dotted line, or tap it, to see what it means."),
  make("details", {}, make("summary", {}, "All the terms"),
    ...Object.entries(data.terms).map(([term, meaning]) => make("p", {}, make("b", {}, `${term}: `), meaning))));
$("help").onclick = () => $("how").showModal();
$("how").onclose = () => $("help").blur();

function placeFigure(place, hand = faces(place.cards, place.hidden)) {
  const out = place.discards.length ? [make("div", {className: "out"}, "put out", fan(faces(place.discards)))] : [];
  const name = caption(`${place.name}${place.role ? `, ${place.role}` : ""} · score ${place.total} · tricks ${place.tricks}`);
  return make("figure", {}, fan(hand), name, ...out);
}

// The latest words, in the order said. Those from the bottom of the table, or from one of several, carry their name.
function talk(scene) {
  return make("p", {className: "words"}, ...scene.talk.map(([who, words]) => make(
    who ? "q" : "span", {}, who && scene.places.length === 2 ? "" : `${scene.places[who].name}: `, ...explained(words))));
}

function drawTricks(scene) {
  // A finished trick stays in the middle until the next is led.
  const finished = !scene.trick.length && scene.last_trick.length > 0, taker = scene.places[scene.taker]?.name;
  const laid = (finished ? scene.last_trick : scene.trick).map(([who, card]) => make(
    "figure", {className: finished && who === scene.taker ? "taker" : ""}, cardFace(card), caption(scene.places[who].name)));
  $("trick").replaceChildren(make("div", {}, ...laid), ...(finished ? [caption(`trick to ${taker}`)] : []));
  $("last").replaceChildren(...(scene.last_trick.length && !finished
    ? [fan(faces(scene.last_trick.map(each => each[1]))), caption(`last trick, to ${taker}`)] : []));
}

function drawScene(scene, lines, ownHand, status = scene.status) {
  const [own, ...others] = scene.places, stock = faces(scene.stock_cards, scene.stock - scene.stock_cards.length);
  document.body.classList.toggle("ended", scene.summary.length + scene.news.length > 0);
  $("title").textContent = scene.title;
  $("status").replaceChildren(...explained(status));
  $("others").replaceChildren(...others.map(place => placeFigure(place)), talk(scene));
  $("own").replaceChildren(...(own ? [placeFigure(own, ownHand)] : []));
  $("stock").replaceChildren(...(scene.stock ? [fan(stock), caption(`stock: ${scene.stock}`)] : []));
  drawTricks(scene);
  $("summary").replaceChildren(
    make("table", {}, ...rows(scene.summary)),
    ...scene.news.map(line => make("p", {}, ...explained(line))));
  $("scores").replaceChildren(
    ...(own ? [row("th", ["", "tricks", "this deal", "total"])] : []),
    ...scene.places.map(place => row("td", [place.name, place.tricks, place.points, place.total])),
    ...scene.balances.map(([name, balance]) => row("td", [`${name}: balance`, "", "", +balance.toPrecision(6)])));
  $("sheet").replaceChildren(...rows(scene.sheet));
  $("log").replaceChildren(...lines.map(line =>
    make("li", {className: / scores? \d|^Settlement|^Bout/.test(line) ? "score" : ""}, ...explained(line))));
  $("log").scrollTop = $("log").scrollHeight;
}
// The log shrinks when the advice comes in, and must keep its latest line in sight.
new ResizeObserver(() => { $("log").scrollTop = $("log").scrollHeight; }).observe($("log"));
