const game = JSON.parse($("data").textContent), last = game.scenes.length - 1;
const slider = make("input", {type: "range", min: 0, max: last, value: 0, ariaLabel: "Move", oninput: () => go(0)});
const back = make("button", {id: "back", onclick: () => go(-1)}, "Back");
const next = make("button", {id: "next", onclick: () => go(1)}, "Next");

function go(steps) {
  const at = Math.max(0, Math.min(last, Number(slider.value) + steps));
  slider.value = at;
  back.disabled = at === 0;
  next.disabled = at === last;
  drawScene(game.scenes[at], game.lines.slice(0, game.told[at]));
}

addEventListener("keydown", event => {
  const steps = {ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last}[event.key];
  if (steps && event.target !== slider) go(steps);
});
$("controls").append(back, next, slider);
$("extra").append(make("p", {className: "keys"}, "← and → step through the game."));
go(0);
