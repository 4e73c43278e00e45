"use strict";
// Draws a Scene (scene.py). Text is only ever set as text.
const BACK = 32, RANKS = ["7", "8", "9", "10", "J", "Q", "K", "A"], SUITS = "♣♦♥♠";
const $ = id => document.getElementById(id);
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
const caption = text => make("figcaption", {}, text);
const row = (tag, cells) => make("tr", {}, ...cells.map(cell => make(tag, {}, String(cell))));

function placeFigure(place, hand = faces(place.cards, place.hidden)) {
  const out = place.discards.length ? [fan(faces(place.discards), "out"), caption("put out")] : [];
  return make("figure", {}, fan(hand), caption(place.name + (place.role ? `, ${place.role}` : "")), ...out);
}

function drawScene(scene, lines, ownHand) {
  const [own, ...others] = scene.places, stock = faces(scene.stock_cards, scene.stock - scene.stock_cards.length);
  $("title").textContent = scene.title;
  $("status").textContent = scene.status;
  $("others").replaceChildren(...others.map(place => placeFigure(place)));
  $("own").replaceChildren(...(own ? [placeFigure(own, ownHand)] : []));
  $("stock").replaceChildren(...(scene.stock ? [fan(stock), caption(`stock: ${scene.stock}`)] : []));
  $("trick").replaceChildren(...scene.trick.map(([who, card]) => make("figure", {}, cardFace(card), caption(scene.places[who].name))));
  $("last").replaceChildren(...(scene.last_trick.length ? [fan(faces(scene.last_trick.map(each => each[1]))), caption("last trick")] : []));
  $("scores").replaceChildren(
    row("th", ["", "tricks", "deal", "total"]),
    ...scene.places.map(place => row("td", [place.name, place.tricks, place.points, place.total])),
    ...scene.balances.map(([name, balance]) => row("td", [`${name}: balance`, "", "", balance])));
  $("log").replaceChildren(...lines.map(line =>
    make("li", {className: / scores? \d|^Settlement/.test(line) ? "score" : ""}, withSuits(line))));
  $("log").scrollTop = $("log").scrollHeight;
}
// The log shrinks when the advice comes in, and must keep its latest line in sight.
new ResizeObserver(() => { $("log").scrollTop = $("log").scrollHeight; }).observe($("log"));
