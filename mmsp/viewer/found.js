
// A link from the search leads to a message. This shows the words in it that were looked for, wherever they are folded.

const MOST_MARKS = 500; // for each word

const folded = (text) => text.toUpperCase().normalize(); // in capitals, ß is the same as ss

/** Each place in these elements that has the term. A fold's preview only repeats what is inside the fold. */
function* rangesOf(term, elements) {
  for (const element of elements) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
      if (node.parentElement.closest("summary, article > header, footer")) continue;
      const text = folded(node.data);
      for (let at = -1; (at = text.indexOf(term, at + 1)) >= 0; ) {
        const range = new Range();
        range.setStart(node, unfolded(node.data, text, at));
        range.setEnd(node, unfolded(node.data, text, at + term.length));
        yield range;
      }
    }
  }
}

/** Where in the text a place of its folded form is. */
function unfolded(text, form, place) {
  if (text.length === form.length) return place;
  let [low, high] = [0, text.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    folded(text.slice(0, middle)).length < place ? (low = middle + 1) : (high = middle);
  }
  return low;
}

function reveal(range) {
  for (let box = range.startContainer.parentElement; box !== document.body; box = box.parentElement) {
    if (box.matches("details")) box.open = true;
    const [words, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    if (words.bottom > frame.bottom) box.scrollTop += words.top - frame.top - frame.height / 2;
    if (words.right > frame.right) box.scrollLeft += words.left - frame.left - frame.width / 2;
  }
}

function showFound() {
  const [query, id] = [new URLSearchParams(location.search).get("q"), location.hash.slice(1)];
  if (!query || !/^\w+$/.test(id)) return;
  const elements = document.querySelectorAll(`#${CSS.escape(id)}, [id^="${id}r"]`); // a message, and its tool results
  const terms = [...folded(query).matchAll(/"([^"]+)"?|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word);
  const found = terms.map((term) => [...rangesOf(term, elements).take(MOST_MARKS)]);
  CSS.highlights.set("found", new Highlight(...found.flat()));
  const firsts = found.flatMap((ranges) => ranges.slice(0, 1));
  if (history.state || !firsts.length) return; // a reader who comes back has a place of their own
  firsts.forEach(reveal);
  const topOf = (part) => part.getBoundingClientRect().top;
  const below = topOf(firsts[0]) - topOf(document.getElementById(id)); // a result can be above its message
  if (below < 0 || below > innerHeight / 2) hold(() => topOf(firsts[0]) - innerHeight / 2);
}

document.addEventListener("DOMContentLoaded", showFound);
