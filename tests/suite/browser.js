// Added to a report's page. It puts what it finds in the title, where `--dump-dom` shows it.
addEventListener("load", async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const sticksOut = (text) => {
    const [box, frame] = [text, text.closest("svg")].map((part) => part.getBoundingClientRect());
    return box.left < frame.left - 2 || box.right > frame.right + 2 || box.top < frame.top - 4 || box.bottom > frame.bottom + 4;
  };
  const png = await new Promise((resolve) => {
    HTMLAnchorElement.prototype.click = function () { resolve(this.href); };
    document.querySelector("figure button").click();
  });
  const found = {
    plots: all("figure svg").filter((svg) => svg.getBoundingClientRect().width > 300).length,
    requests: performance.getEntriesByType("resource").length,
    scripts: all("script").length,
    scrolls_sideways: document.documentElement.scrollWidth > innerWidth,
    cut_labels: all("svg text").filter(sticksOut).map((text) => text.textContent.trim()).filter(Boolean),
    png_bytes: png.startsWith("data:image/png") ? png.length : 0,
    text: document.body.innerText,
  };
  document.title = "found:" + [...new TextEncoder().encode(JSON.stringify(found))].join(",");
});
