// Saves and restores the reader's position in a pane: scrolling, open folds and focus. The position is plain data, and
// stays valid when the pane is redrawn or its text changes.

const LANDMARKS = "[data-line], [data-key]";
const KEYED = "[data-key], details[data-line]";
const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";
const LANDMARKS_NOTED = 8;
const NAME_CHARS = 80;

export function capturePosition(pane) {
  const focused = pane !== document.activeElement && pane.contains(document.activeElement);
  const states = [...pane.querySelectorAll(KEYED)].map((element) => {
    const { open, scrollTop, scrollLeft } = element;
    return [keyOf(element), { open, scrollTop, scrollLeft }];
  });
  return {
    top: pane.scrollTop,
    landmarks: pane.scrollTop > 0 ? landmarksInSight(pane) : [],
    states: states.filter(([, state]) => state.open !== undefined || state.scrollTop || state.scrollLeft),
    focus: focused ? controlName(document.activeElement) : null,
  };
}

export function restorePosition(pane, { top, landmarks, states, focus }) {
  const stateByKey = new Map(states);
  const keyed = [...pane.querySelectorAll(KEYED)].filter((element) => stateByKey.has(keyOf(element)));
  for (const element of keyed) if (element.matches("details")) element.open = stateByKey.get(keyOf(element)).open;
  for (const element of keyed) {
    const { scrollLeft, scrollTop } = stateByKey.get(keyOf(element));
    if (scrollLeft || scrollTop) element.scrollTo(scrollLeft, scrollTop);
  }
  pane.scrollTop = top;
  pane.scrollTop += driftOf(pane, landmarks);
  if (!focus) return;
  const control = [...pane.querySelectorAll(FOCUSABLE)].find((candidate) => controlName(candidate) === focus);
  (control ?? pane).focus({ preventScroll: true });
}

/** Returns how many pixels an element is below the pane's visible top. */
export function offsetInPane(pane, element) {
  return element.getBoundingClientRect().top - pane.getBoundingClientRect().top;
}

const keyOf = (element) => element.dataset.key ?? element.dataset.line;

/**
 * Names an element by its key or its text, since an edit above it changes its line. The owner's id is included because
 * each message of a thread may have the same words.
 */
function landmarkName(element) {
  const owner = element.closest("[data-id]")?.dataset.id ?? "";
  return element.dataset.key ?? owner + element.textContent.slice(0, NAME_CHARS);
}

function controlName(control) {
  const label = control.ariaLabel ?? control.textContent.slice(0, NAME_CHARS);
  return [control.closest("[data-key]")?.dataset.key, control.tagName, label].join("\n");
}

function landmarksInSight(pane) {
  const found = [];
  for (const element of pane.querySelectorAll(LANDMARKS)) {
    const depth = offsetInPane(pane, element);
    if (depth >= 0 && element.checkVisibility()) found.push({ name: landmarkName(element), depth });
    if (found.length === LANDMARKS_NOTED) break;
  }
  return found;
}

/** Returns how far the landmark with the rarest name has moved. Of several with that name, the nearest counts. */
function driftOf(pane, landmarks) {
  const present = Map.groupBy(landmarks.length ? pane.querySelectorAll(LANDMARKS) : [], landmarkName);
  const namesakes = ({ name }) => present.get(name)?.length ?? 0;
  const [landmark] = landmarks.filter(namesakes).sort((one, other) => namesakes(one) - namesakes(other));
  if (!landmark) return 0;
  const drifts = present.get(landmark.name).map((element) => offsetInPane(pane, element) - landmark.depth);
  return drifts.reduce((nearest, drift) => (Math.abs(drift) < Math.abs(nearest) ? drift : nearest));
}
