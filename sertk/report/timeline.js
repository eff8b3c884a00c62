// Plays a stretch when it is clicked, or from any other point of a lane, and moves the playhead.
for (const timeline of document.querySelectorAll(".timeline")) {
  const audio = timeline.querySelector("audio");
  const span = Number(timeline.dataset.span);
  const lanes = [...timeline.querySelectorAll(".lane")];
  let stopAt = Infinity;
  let current = [];

  timeline.addEventListener("click", (event) => {
    const mark = event.target.closest("button");
    const lane = event.target.closest(".lane");
    if (!mark && !lane) return;
    const box = lane?.getBoundingClientRect();
    audio.currentTime = mark
      ? Number(mark.dataset.start)
      : Number(lane.dataset.start) + (span * (event.clientX - box.left)) / box.width;
    stopAt = mark ? Number(mark.dataset.end) : Infinity;
    audio.play();
  });

  function follow() {
    const now = audio.currentTime;
    if (now >= stopAt) {
      stopAt = Infinity;
      audio.pause();
    }
    for (const lane of current) lane.style.removeProperty("--now");
    current = lanes.filter((lane) => now >= lane.dataset.start && now - lane.dataset.start < span);
    for (const lane of current) {
      lane.style.setProperty("--now", `${(100 * (now - lane.dataset.start)) / span}%`);
    }
    if (!audio.paused) requestAnimationFrame(follow);
  }
  audio.addEventListener("play", follow);
}
