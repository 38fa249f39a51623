// Two answers as a model might write them. They are recordings: the demo calls no model.

const GOOD = `<style>
  h3 { margin: 0 0 .5rem }
  p { display: grid; grid-template-columns: 5.5rem 1fr; align-items: center; margin: .3rem 0 }
  i { height: 1rem; border-radius: 4px; background: var(--color-accent) }
  button { margin-top: .5rem; font: inherit }
</style>
<h3>Bookings this week</h3>
<p>Tuesday <i style="width: 35%"></i></p>
<p>Thursday <i style="width: 55%"></i></p>
<p>Friday <i style="width: 90%"></i></p>
<p>Saturday <i style="width: 100%"></i></p>
<button>Show the total</button>
<script>
  document.querySelector("button").onclick = ({ target }) => target.replaceWith("112 bookings");
</script>
<a href="https://example.com/bookings">Source</a>`;

const BROKEN = `<h3 style="margin: 0">Bookings this week</h3>
<script src="https://cdn.example/chart.js"></script>
<script type="module">
  new Chart(document.body, { type: "bar" });
</script>`;

const PIECE_LENGTH = 12;
const PIECE_MS = 40;

function slowly(text) {
  let sent = 0;
  return new ReadableStream({
    async pull(controller) {
      await new Promise((resolve) => setTimeout(resolve, PIECE_MS));
      controller.enqueue(text.slice(sent, sent + PIECE_LENGTH));
      sent += PIECE_LENGTH;
      if (sent >= text.length) controller.close();
    },
  });
}

export function showAnswers(section) {
  const [good, broken] = section.querySelectorAll("remote-component");
  const errors = section.querySelector("ul");
  broken.addEventListener("error", ({ detail }) =>
    errors.append(Object.assign(document.createElement("li"), { textContent: detail.message })),
  );
  broken.html = BROKEN;

  const play = () => Object.assign(good, { html: slowly(GOOD) });
  section.querySelector("button").addEventListener("click", play);
  play();
}
