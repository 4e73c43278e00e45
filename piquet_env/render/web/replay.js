const last = data.scenes.length - 1, review = data.review;
const slider = make("input", {type: "range", min: 0, max: last, value: 0, ariaLabel: "Move", oninput: () => go(0)});
const back = make("button", {id: "back", onclick: () => go(-1)}, "Back");
const next = make("button", {id: "next", onclick: () => go(1)}, "Next");
const stepOf = decision => data.turns[decision.turn - 1];

function go(steps) {
  const at = Math.max(0, Math.min(last, Number(slider.value) + steps));
  slider.value = at;
  back.disabled = at === 0;
  next.disabled = at === last;
  const decision = review?.decisions.find(each => stepOf(each) === at);
  drawScene(data.scenes[at], data.lines.slice(0, data.told[at]));
  $("controls").replaceChildren(...(decision ? [make("p", {id: "comment"}, ...explained(decision.comment))] : []));
  for (const face of $("own").querySelectorAll(".fan:not(.out *) .card")) {
    face.classList.toggle("called", Boolean(decision?.advised.cards.includes(Number(face.dataset.card))));
  }
}

function reviewPanel() {
  const jump = decision => () => { go(stepOf(decision) - slider.value); scrollTo(0, 0); };
  const items = review.decisions.filter(each => !each.as_good).map(each =>
    make("li", {}, make("button", {className: "quiet", onclick: jump(each)}, withSuits(`${each.where}. ${each.comment}`))));
  return make("section", {id: "review"},
    make("p", {}, review.headline), make("ol", {}, ...items), make("p", {className: "note"}, review.method));
}

addEventListener("keydown", event => {
  const steps = {ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last}[event.key];
  if (steps && event.target !== slider && !$("how").open) go(steps);
});
// The bar is fixed to the window, so that Next stays under the mouse whatever the table shows.
document.body.classList.add("replay");
document.body.append(make("nav", {}, back, next, slider, ...(data.back ? [make("a", {href: data.back}, "To the table")] : [])));
$("extra").append(make("p", {className: "keys"}, "← and → step through the game."));
if (review) $("scores").before(reviewPanel());
go(0);
